"""The parts of the runtime that need no framework, and the copies that a build makes of it."""

import ctypes
import json
import struct
import sys
from pathlib import Path

import pytest

from tests.support.commands import succeed
from tests.support.repository import ROOT
from tf.runtime._runtime import libraries, records, versions
from tfop.doctor import elf
from tfop.project import packages, runtime
from tfop.project.targets import Op

OP = Op(name="a", package=Path("a"), srcs=[], abi="portable", lite=True, jax=True, torch=True)
PORTABLE = {"format": 1, "abi": "portable", "ops": ["A"], "tensorflow": {"oldest": "2.12"}}
NEEDS = {
    "version": "2.22.1",
    "distribution": "tensorflow",
    "builder": "pip",
    "compiler": "Clang",
    "cxx_library": "libstdc++",
    "abi_flags": ["-D_GLIBCXX_USE_CXX11_ABI=1"],
}


def native(**changes):
    return PORTABLE | {"abi": "native", "tensorflow": NEEDS | changes}


def choose(folder, record, version="2.22.0"):
    (folder / "a.json").write_bytes(
        record if type(record) is bytes else json.dumps(record).encode()
    )
    installed = versions.Installed(version, folder / "tensorflow", NEEDS["abi_flags"])
    return versions.choose([records.read_record(folder / "a.so", "acme")], installed)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (native(version="2.21.0"), r'has a build for TensorFlow 2.21, but .*\n.*"tensorflow==2.21'),
        (native(version="2.23.0-dev20261202"), "serves that nightly alone.\nInstall a matching"),
        (native(builder="conda"), "was built for conda's TensorFlow 2.22.1, but pip's"),
        (native(cxx_library="libc++"), r"was built with the C\+\+ library libc\+\+, but the"),
        (native(abi_flags=["-D_GLIBCXX_USE_CXX11_ABI=0"]), "built with -D_GLIBCXX_USE_CXX11_ABI=0"),
        (PORTABLE | {"tensorflow": {"oldest": "2.100"}}, "needs TensorFlow 2.100 or later"),
    ],
)
def test_build_for_another_tensorflow_is_refused(tmp_path, record, message):
    with pytest.raises(ImportError, match=f"^acme .*{message}"):
        choose(tmp_path, record)


def test_record_without_a_cxx_library_is_read(tmp_path):
    record = native()
    del record["tensorflow"]["cxx_library"]
    assert choose(tmp_path, record).cxx_library == "libstdc++"


def damaged_records():
    for wrong in (None, True, 2.12, [2], [["a"]]):
        yield wrong
        yield from (PORTABLE | {key: wrong} for key in PORTABLE)
        yield PORTABLE | {"tensorflow": {"oldest": wrong}}
        yield from (native(**{key: wrong}) for key in NEEDS)
    for version in ("", "2", "2.x", "v2.12", "2.12.", "2,12", "2.12\n", "2." + "9" * 5000):
        yield PORTABLE | {"tensorflow": {"oldest": version}}
        yield native(version=version)
    yield from (PORTABLE | change for change in ({"ops": "A"}, {"abi": "c"}, {"format": 2}))
    yield from (b"", b"[]", b"[" * 99999, b"\xff")


def test_damaged_record_is_named(tmp_path):
    for record in damaged_records():
        with pytest.raises(ImportError, match=r"acme cannot read its build record, .*a\.json"):
            choose(tmp_path, record)


@pytest.fixture
def library(tmp_path):
    """This library needs another, which ships with it."""
    (tmp_path / "libs").mkdir()
    link = ["gcc", "-shared", "-xc", "/dev/null", "-Wl,--no-as-needed,-rpath,$ORIGIN/libs"]
    succeed(*link, "-o", "libs/libhelp.so", cwd=tmp_path)
    succeed(*link, "-Llibs", "-lhelp", "-o", "a.so", cwd=tmp_path)
    return tmp_path / "a.so"


@pytest.mark.parametrize("name", ["a.so", "libs/libhelp.so"])
def test_library_that_is_cut_short_is_refused(library, name):
    libraries.check_is_whole(library, "acme")
    damaged = library.parent / name
    whole = damaged.read_bytes()
    cuts = [whole[:n] for n in [*range(130), *range(130, len(whole), 509), -64, -1]]
    for content in [*cuts, whole[: len(whole) // 2].ljust(len(whole), b"\0")]:
        damaged.write_bytes(content)
        with pytest.raises(ImportError, match=f"^acme .*{name}: it is cut short.*\nReinstall"):
            libraries.check_is_whole(library, "acme")


def test_empty_segment_may_lie_past_the_files_end(library):
    """lld puts one there for thread-local variables with a large alignment, as CUDA's are."""
    data = bytearray(library.read_bytes())
    header_of_the_stack = data.index(struct.pack("<I", 0x6474E551))
    struct.pack_into("<Q", data, header_of_the_stack + 8, len(data) + 4096)
    library.write_bytes(data)
    assert elf.read(library).needed
    assert libraries.Package("acme", library.parent).open(library, ctypes.CDLL, "build it")


def test_each_file_of_the_runtime_is_copied_by_some_build():
    copied = runtime.files_of(ROOT, OP) | runtime.files_beside(ROOT, Path("a/x.so"))
    runs_in_the_build = ROOT / "tf/runtime/_runtime/classes.py"
    assert {*copied.values(), runs_in_the_build} == set((ROOT / "tf/runtime").rglob("*.py"))


def test_copies_among_the_sources_do_not_ship_and_are_cleaned(tmp_path):
    own = [Path("a/__init__.py"), Path("a/_runtime/x.py"), Path("a/python/ops/_data_loader.py")]
    stale = [Path("a/python/ops/_tensorflow_loader.py"), Path("a/python/ops/_runtime/gone.py")]
    copies = [*runtime.files_of(ROOT, OP), *runtime.files_beside(ROOT, Path("a/x.so"))]
    for path in (*own, *stale, *copies):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert sorted(packages.python_files(tmp_path, Path("a"))) == own
    runtime.remove_from(tmp_path / "a")
    runtime.remove_beside(tmp_path / "a/x.so")
    assert sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.py")) == own


@pytest.mark.parametrize(("entry", "imported"), [("jax", ["jax"]), ("lite", [])])
def test_entry_module_imports_no_other_framework(entry, imported):
    """cases/importing.py shows the same for TensorFlow's."""
    code = f"import sys, tf.runtime._{entry}_loader\n"
    code += "print(sorted(sys.modules.keys() & {'jax', 'tensorflow'}))"
    assert succeed(sys.executable, "-c", code, cwd=ROOT).splitlines()[-1] == str(imported)
