"""What makes a step of a build stale. The sources are tiny, and in C."""

import ctypes
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.commands import script
from tests.support.repository import ROOT
from tfop.build import inputs
from tfop.build.cache import Cache
from tfop.build.compiler import Compiler, Reporter
from tfop.build.inputs import Inputs
from tfop.build.sdk import Sdk

DAY = 24 * 3600


class Steps(Reporter):
    def __init__(self):
        self.taken = []

    def starts(self, action):
        self.taken.append(action)


class Sources:
    """A folder whose main.c defines `number`."""

    def __init__(self, folder, cache, cxx=("c++",)):
        self.folder, self.steps, self._cache, self._cxx = folder, Steps(), cache, [*cxx]
        self.write("src/main.c", '#include "lib/n.h"\nint number(void) { return N; }')

    @property
    def compiler(self):
        cache = Cache(self._cache, self.folder)
        return Compiler(self._cxx, cache, Sdk(ROOT, self.folder), self.steps)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def compile(self, *copts):
        return self.compiler.compile(Path("src/main.c"), ["-xc", "-fPIC", *copts])

    def number(self, *copts, linkopts=()):
        library = self.compiler.link(Path("main.so"), [self.compile(*copts)], [*linkopts])
        return ctypes.CDLL(library).number()

    def shell(self, command):
        subprocess.run(command, shell=True, check=True, cwd=self.folder)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / "é, $x\ty"


@pytest.fixture
def sources(tmp_path, cache):
    found = Sources(tmp_path / "my sources", cache)
    found.write("src/main.c", f"{(found.folder / 'src/main.c').read_text()} // {tmp_path}")
    return found


@pytest.mark.parametrize("folder", ["plain", "a b\tc", "$x #é\N{NO-BREAK SPACE}y: z"])
def test_header_counts_by_its_content_and_not_by_its_time(sources, folder):
    header = sources.folder / folder / "lib/n.h"
    sources.write(header, "#define N 2")
    assert sources.number("-I", folder) == 2
    before, sources.steps.taken = header.stat(), []
    header.touch()
    assert sources.number("-I", folder) == 2 and not sources.steps.taken
    header.write_text("#define N 3")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sources.number("-I", folder) == 3


def test_new_header_that_hides_another_is_noticed(sources):
    def number_with(name, text):
        sources.write(name, text)
        sources.steps.taken = []
        return sources.number("-Ifirst", "@flags")

    sources.write("flags", "-I last")
    assert number_with("last/lib/n.h", "#define N 2") == 2
    assert number_with("src/notes.h", "") == 2 and not sources.steps.taken
    assert number_with("first/lib/n.h", "#define N 3") == 3
    asking = '#if __has_include("more.h")\n#define N 7\n#else\n#define N FACTOR\n#endif'
    sources.write("flags", "-I last -DFACTOR=4")
    assert number_with("src/lib/n.h", asking) == 4
    assert number_with("flags", "-I last -DFACTOR=5") == 5
    assert number_with("last/more.h", "") == 7


def test_edit_during_a_step_is_not_lost(tmp_path, cache):
    late_edit = 'case "$*" in *main.c*) sleep 0.02; echo "#define N 3" > lib/n.h; esac'
    sources = Sources(
        tmp_path, cache, [str(script(tmp_path / "cc", 'c++ "$@" || exit', late_edit))]
    )
    sources.write("lib/n.h", "#define N 2")
    assert [sources.number("-I."), sources.number("-I.")] == [2, 3]


def test_another_compiler_under_the_same_name_compiles_again(tmp_path, cache):
    for number in (2, 3):
        compiler = script(tmp_path / "cc", f'exec c++ -DN={number} "$@"')
        sources = Sources(tmp_path, cache, [str(compiler)])
        sources.write("lib/n.h", "")
        assert sources.number("-I.") == number


ARCHIVE = "cc -fPIC -c k.c && rm -f libs/libk.a && ar rcs libs/libk.a k.o"


@pytest.mark.parametrize(
    ("linkopts", "variables", "command"),
    [
        ("-L libs -lk", {}, ARCHIVE),
        ("-Wl,-L,libs -l:libk.a", {}, ARCHIVE),
        ("-lk", {"LDFLAGS": "-Llibs"}, ARCHIVE),
        ("-lk", {"LIBRARY_PATH": "libs"}, ARCHIVE),
        ("-Wl,--whole-archive,libs/libk.a,--no-whole-archive", {}, ARCHIVE),
        ("-Wl,@options", {}, f"{ARCHIVE} && echo libs/libk.a > options"),
        ("@options", {}, "echo -Wl,--defsym=k=k$N > options"),
        ("-Llibs -lscript", {}, f"{ARCHIVE} && echo 'INPUT(-lk)' > libs/libscript.so"),
        (
            "libs/created.a",
            {},
            "cc -fPIC -c k.c && (test -e libs/created.a || ar rcsT libs/created.a k.o)",
        ),
        # The second library comes earlier in the search than the first, which stays as it is.
        ("-L3 -L2 -lk", {}, f"{ARCHIVE} && mkdir $N && mv libs/libk.a $N"),
    ],
)
def test_whatever_the_linker_reads_or_looks_for_is_an_input(
    sources, monkeypatch, linkopts, variables, command
):
    declarations = "int k(void);\nint k2(void) { return 2; }\nint k3(void) { return 3; }"
    sources.write("src/lib/n.h", f"{declarations}\n#define N k()")
    (sources.folder / "libs").mkdir()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for number in (2, 3):
        sources.write("k.c", f"int k(void) {{ return {number}; }}")
        sources.shell(f"N={number}; {command}")
        assert sources.number(linkopts=linkopts.split()) == number
    sources.steps.taken = []
    assert sources.number(linkopts=linkopts.split()) == 3 and not sources.steps.taken


def test_folders_share_an_object_unless_it_holds_their_path(sources, cache, tmp_path):
    sources.write("src/lib/n.h", "#define N 2")
    other = Sources(tmp_path / "other", cache)
    shutil.copytree(sources.folder, other.folder, dirs_exist_ok=True)
    assert sources.compile() == other.compile()
    for each in (sources, other):
        assert os.fsencode(each.folder) in each.compile("-g").read_bytes()


def test_builds_at_the_same_time_compile_once(sources):
    sources.write("src/lib/n.h", "#define N 2")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: sources.compile(), range(4)))) == 1
    assert sources.steps.taken == ["Compiling src/main.c"]


def test_new_process_reads_no_header_that_has_kept_its_status(sources, monkeypatch):
    sources.write("src/lib/n.h", "#include <stdio.h>\n#define N 2")
    first, read, digest = sources.compile(), [], inputs.digest
    monkeypatch.setattr(inputs, "_vouched", {})
    monkeypatch.setattr(inputs, "digest", lambda data: read.append(data) or digest(data))
    assert sources.compile() == first
    assert read and Path("/usr/include/stdio.h").read_bytes() not in read


def test_what_is_long_unused_or_beyond_the_limit_is_removed(tmp_path):
    cache = Cache(tmp_path, tmp_path)
    ages = {"in use": 0, "recent": DAY, "older": 2 * DAY, "old": 31 * DAY}
    files = {name: cache.text_file(name, bytes(10_000)) for name in ages}
    foreign = tmp_path / "builds/notes"
    foreign.mkdir()
    os.utime(foreign, (0, 0))
    for name, age in ages.items():
        os.utime(files[name].parents[1], (0, time.time() - age))

    def left():
        return [name for name in ages if files[name].exists()]

    os.utime(tmp_path / "builds/pruned", (0, 0))
    cache.text_file("new", b"")
    assert left() == ["in use", "recent", "older"]
    cache.prune(kept_bytes=25_000)
    assert left() == ["in use", "recent"]
    cache.prune(kept_bytes=0)
    assert left() == ["in use"] and foreign.exists()


def test_recipe_keeps_only_its_latest_entries(tmp_path):
    for number in range(25):
        (tmp_path / "input").write_text(str(number))
        entry = Cache(tmp_path, tmp_path).folder("recipe", lambda _: Inputs(["input"]))
    assert sum(path.is_dir() for path in entry.parent.iterdir()) == 20
