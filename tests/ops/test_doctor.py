"""doctor, on libraries that are built with each fault, as another project would build them."""

import json
import os
import shutil
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.test_broken_tensorflow import assert_blames_numpy, broken  # noqa: F401
from tests.support import versions, wheels
from tests.support.checkout import DATA
from tests.support.commands import fail, succeed
from tests.support.docs import assert_shows, blocks
from tests.support.doctor import COMMAND, Doctor
from tests.support.repository import ROOT, python_with
from tfop.doctor import elf
from tfop.doctor.report import Refusal, Report
from tfop.doctor.toolchain import examine_programs
from tfop.project import Project

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
FRAMEWORK = "libtensorflow_framework.so.2"


def tensorflow_of(python):
    (folder,) = Path(python).parents[1].glob("lib/python*/site-packages/tensorflow")
    return folder


def framework_flags(python=sys.executable):
    return [f"-L{tensorflow_of(python)}", f"-l:{FRAMEWORK}"]


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        self.compile = cache(self._compile)

    def _compile(self, python, *flags):
        output = self.folder / f"{len(list(self.folder.glob('*.o')))}.o"
        include = f"-I{tensorflow_of(python)}/include"
        options = ["-std=c++17", "-O1", "-DNDEBUG", "-fPIC", "-w", include, *flags]
        succeed("g++", *options, "-c", DATA / "plain_op.cc", "-o", output)
        return output

    def link(self, name, code, *arguments):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        source = self.folder / f"{name}.c"
        source.write_text(code)
        options = ["-shared", "-fPIC", "-fuse-ld=gold", "-Wl,--no-as-needed", f"-L{self.folder}"]
        succeed("gcc", *options, source, *arguments, "-o", self.folder / name)
        return self.folder / name

    def op(self, name, *arguments, op="Plain", code="", python=sys.executable, flags=(), link=None):
        framework = framework_flags(python) if link is None else link
        code = f'const char* op_name = "{op}";\n{code}'
        return self.link(
            name, code, self.compile(python, *flags), *arguments, *framework, "-lstdc++"
        )

    def stub(self, soname, code="", *arguments):
        return self.link(f"stubs/{soname}", code, f"-Wl,-soname,{soname}", *arguments)

    def wheel(self, name, files):
        with zipfile.ZipFile(self.folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in files.items():
                archive.writestr(
                    path, content.read_bytes() if isinstance(content, Path) else content
                )
        return self.folder / name


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("libraries"))


@pytest.fixture(scope="module")
def sound(workshop):
    return workshop.op("sound.so")


@pytest.fixture(scope="module")
def doctor():
    with Doctor() as doctor:
        yield doctor


def test_sound_library_lists_its_ops_and_kernels(sound, tmp_path):
    odd = shutil.copy(sound, tmp_path / "é\top.so")
    report = json.loads(succeed(*COMMAND, "--json", odd, **ASCII_LOCALE))
    (library,) = report["libraries"]
    assert report["ok"] and library["ops"] == ["Plain"]
    assert library["kernels"] == [
        {
            "op": "Plain",
            "device": "CPU",
            "constraints": {"T": ["float32"]},
            "label": "",
            "priority": 0,
        }
    ]


@pytest.mark.long("checker")
def test_docs_example(created):
    (block,) = blocks("docs/how-to/troubleshooting.md#the-doctor", "console")
    command, _, shown = block["text"].removeprefix("$ ").partition("\n")
    created.succeed("make", "my_op_op")
    assert_shows(created.succeed("sh", "-c", command), shown)


@pytest.mark.long("checker")
def test_our_wheel_works_here(wheel, doctor):
    output = doctor.passes(wheel).as_text()
    assert "op ZeroOut" in output and "XLA_GPU_JIT kernels" in output


@pytest.mark.long("checker")
def test_our_wheel_does_not_work_on_another_version(wheel, oldest_python):
    if versions.MINOR != versions.OLDEST:
        output = fail(*COMMAND, wheel, "--python", oldest_python)
        assert output.count("problem (tensorflow_version)") == 2
        assert f'pip install "{versions.REQUIREMENT}"' in output


@pytest.mark.long("checker")
def test_our_library_shows_its_version_without_a_record(installed, oldest_python, tmp_path):
    library = shutil.copy(installed / "tensorflow_zero_out/python/ops/_zero_out_ops.so", tmp_path)
    with Doctor(oldest_python) as doctor:
        doctor.finds("tensorflow_version", f"built for TensorFlow {versions.MINOR}, but", library)


@pytest.mark.long("checker")
def test_another_version_shows_in_its_symbols(workshop, doctor, oldest_python):
    flags = (f"-ffile-prefix-map={tensorflow_of(oldest_python)}=.",)
    library = workshop.op("old.so", python=oldest_python, flags=flags)
    doctor.finds("tensorflow_version", "other version tags", library)
    newer = workshop.link(
        "new.so", "void TF_Future(); void use() { TF_Future(); }", *framework_flags()
    )
    doctor.finds("tensorflow_version", "this one lacks TF_Future", newer)


@pytest.mark.long("checker")
def test_another_version_that_would_load(workshop, oldest_python):
    library, python = workshop.folder / "garbage.so", python_with("2.19", "3.12")
    # As TensorFlow's guide builds it.
    options = ["-std=c++17", "-O2", "-shared", "-fPIC", f"-I{tensorflow_of(oldest_python)}/include"]
    sources = ROOT.glob("tensorflow_zero_out/cc/*/*.cc")
    succeed("g++", *options, *sources, *framework_flags(oldest_python), "-o", library)
    succeed(python, "-c", f"import tensorflow as tf; tf.load_op_library('{library}')")
    with Doctor(python) as doctor:
        doctor.finds("tensorflow_version", "built for TensorFlow 2.16", library)


@pytest.mark.long("checker")
def test_another_version_shows_in_a_wheels_requirements(workshop, doctor, sound):
    metadata = "Name: x\nRequires-Dist: tensorflow (>=2.3,<2.4)\n"
    wheel = workshop.wheel("pinned.whl", {"x/op.so": sound, "x-1.dist-info/METADATA": metadata})
    doctor.finds("tensorflow_version", "It requires tensorflow<2.4,>=2.3", wheel, read_only=True)


def test_required_tensorflow_comes_before_its_symptoms(workshop, doctor, tmp_path):
    # Each library needs a function that is gone, and has a second trait that is no fault there.
    uses = "void TF_Gone(), {0}(); void use() {{ TF_Gone(); {0}(); }}"
    traits = {"x/cuda.so": "cudaGetLastError", "x/strings.so": "_ZNSs4swapERSs"}
    files = {
        name: workshop.link(name, uses.format(symbol), *framework_flags(), "-lstdc++")
        for name, symbol in traits.items()
    }
    files["x-1.dist-info/METADATA"] = "Requires-Dist: tensorflow (<2.4) ; extra == 'tensorflow'\n"
    files["x-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in traits)
    wheel = workshop.wheel("former.whl", files)
    shutil.unpack_archive(wheel, tmp_path, "zip")
    for path in (wheel, tmp_path / "x"):
        problems = doctor.report(path).problems
        assert [each.cause for each in problems] == ["tensorflow_version"] * 3
        assert 'pip install "tensorflow<2.4"' in problems[0].fix


@pytest.mark.long("checker")
def test_library_with_no_op_is_a_fault_only_by_itself(workshop, doctor, sound):
    helper = workshop.link("libshared.so", "int shared() { return 1; }", *framework_flags())
    metadata = {"x-1.dist-info/METADATA": f"Requires-Dist: tensorflow=={versions.MINOR}.*\n"}
    wheel = workshop.wheel("helped.whl", {"x/op.so": sound, "x/libshared.so": helper, **metadata})
    output = doctor.passes(wheel).as_text()
    assert "note: x/libshared.so adds no op" in output and "helped.whl works with" in output
    doctor.finds("no_ops", "adds no op and no kernel", helper)
    plugin = workshop.link("files.so", "void TF_InitPlugin() {}", *framework_flags())
    assert "is a file system" in doctor.passes(plugin).as_text()


@pytest.mark.long("checker")
def test_string_abi(workshop, doctor):
    library = workshop.op("strings.so", flags=("-D_GLIBCXX_USE_CXX11_ABI=0",))
    doctor.finds("string_abi", "-D_GLIBCXX_USE_CXX11_ABI=1", library)


@pytest.mark.parametrize(
    ("soname", "cause", "text"),
    [
        (None, "missing_framework", "does not link"),
        ("libtensorflow_framework.so.1", "missing_framework", "does not have"),
        ("libtensorflow_framework-1a2b3c4d.so.2", "bundled_framework", "--exclude"),
    ],
)
@pytest.mark.long("checker")
def test_framework_library(workshop, doctor, soname, cause, text):
    link = [workshop.stub(soname)] if soname else []
    doctor.finds(cause, text, workshop.op("framework.so", link=link))


@pytest.mark.long("checker")
def test_wheel_that_holds_the_framework(workshop, doctor, sound):
    name = "libtensorflow_framework-1a2b3c4d.so.2"
    wheel = workshop.wheel("fat.whl", {"x/op.so": sound, f"x.libs/{name}": workshop.stub(name)})
    doctor.finds("bundled_framework", f"It holds x.libs/{name}", wheel)


@pytest.mark.long("checker")
def test_monolithic_host(workshop, monolithic, oldest_python):
    library = workshop.op("for_pip.so", python=oldest_python)
    with Doctor(monolithic[0]) as doctor:
        doctor.finds("monolithic_host", "is monolithic", library)


@pytest.mark.long("checker")
def test_cuda_symbols(workshop, doctor, cuda_12, cpu_python):
    kernel = workshop.folder / "kernel.cu.obj"
    source = ROOT / "tensorflow_time_two/cc/kernels/time_two_kernels.cu.cc"
    options = ["-x", "cu", "-std=c++17", "-DGOOGLE_CUDA=1", "-Xcompiler=-fPIC", "-c"]
    succeed(cuda_12 / "bin/nvcc", *options, source, "-o", kernel)
    library = workshop.op("no_cudart.so", kernel)
    doctor.finds("cuda_misbound", "-lcudart_static", library)
    with Doctor(cpu_python) as without_cuda:
        without_cuda.finds("cuda_unresolved", "-lcudart_static", library)
    cudart = next(cuda_12.rglob("libcudart_static.a"))
    assert "loads" in doctor.passes(workshop.op("cudart.so", kernel, cudart)).as_text()


@pytest.mark.long("checker")
def test_too_new_a_glibc(workshop, doctor):
    script = workshop.folder / "future.map"
    script.write_text("GLIBC_2.99 { global: future; };")
    libm = workshop.stub("libm.so.6", "void future() {}", f"-Wl,--version-script={script}")
    library = workshop.op("future.so", libm, code="void future(); void use() { future(); }")
    doctor.finds("glibc", "It needs GLIBC_2.99, but this system's libm.so.6 has GLIBC_2.", library)


@pytest.mark.long("checker")
def test_another_architecture(workshop, doctor):
    library = workshop.link("i386.so", "int f() { return 1; }", "-m32", "-nostdlib")
    doctor.finds("architecture", "x86, 32-bit", library)


@pytest.mark.long("checker")
def test_name_clash(workshop, doctor, sound):
    doctor.finds("name_clash", "Relu, which TensorFlow already", workshop.op("r.so", op="Relu"))
    wheel = workshop.wheel("twice.whl", {"x/a.so": sound, "x/b.so": sound})
    doctor.finds("name_clash", "It defines Plain, and so does x/a.so", wheel)


@pytest.mark.long("checker")
def test_name_clash_with_an_installed_package(workshop, installed):
    library = workshop.op("zero.so", op="ZeroOut")
    with Doctor(packages=installed) as doctor:
        doctor.finds("name_clash", "package tensorflow_zero_out", library)


@pytest.mark.long("checker")
def test_other_missing_dependencies(workshop, doctor):
    library = workshop.op("needs.so", workshop.stub("libhelper.so.3"))
    doctor.finds("missing_library", "libhelper.so.3", library)
    library = workshop.op("calls.so", code="void helper(); void use() { helper(); }")
    doctor.finds("undefined_symbol", "It uses helper", library)


@pytest.mark.parametrize(
    ("fault", "ending"), [("abort()", "Aborted"), ("exit(0)", "exit status 0")]
)
def test_crash_is_reported_and_read_only_runs_nothing(
    workshop, doctor, sound, tmp_path, fault, ending
):
    code = (DATA / "misbehaving_at_load.c").read_text()
    library = workshop.op("crash.so", f'-DMARK="{tmp_path}/ran"', f"-DFAULT={fault}", code=code)
    assert "shows no reason" in doctor.passes(library, read_only=True).as_text()
    assert not (tmp_path / "ran").exists()
    wheel = workshop.wheel("crash.whl", {"x/a.so": library, "x/b.so": sound})
    report = doctor.finds("crash", f"crashed ({ending}).\nIts last words.", wheel)
    assert (tmp_path / "ran").exists()
    assert [each.ops for each in report.libraries] == [[], ["Plain"]]


def test_name_that_the_locale_lacks_is_shown(workshop):
    wheel = workshop.wheel("odd.whl", {"é/libtensorflow_framework.so.2": ""})
    assert "It holds ?/libtensorflow_framework.so.2" in fail(*COMMAND, wheel, **ASCII_LOCALE)


@pytest.mark.parametrize(
    ("old", "new", "cause", "text"),
    [
        ('"2.12"', '"2.99"', "tensorflow_version", "needs TensorFlow 2.99 or later"),
        ('"ops"', '"oops"', "bad_record", 'it has no "ops"'),
    ],
)
def test_record_of_the_first_release(doctor, sound, tmp_path, old, new, cause, text):
    stored = DATA / "format_1/record.json"
    library, record = shutil.copy(sound, tmp_path / "_my_op_ops.so"), tmp_path / "_my_op_ops.json"
    shutil.copy(stored, record)
    assert doctor.passes(library, read_only=True).libraries[0].ops == ["Acme>MyOp"]
    record.write_text(stored.read_text().replace(old, new))
    doctor.finds(cause, text, library)


def test_help_warns_that_loading_runs_code():
    assert "Loading a library runs its code" in succeed(*COMMAND, "--help")


def test_files_that_are_no_library(workshop, doctor, sound, tmp_path):
    whole = workshop.wheel("whole.whl", {"x/op.so": sound}).read_bytes()
    for name, content, cause in [
        ("text.so", b"hello", "not_a_library"),
        ("empty.so", b"", "not_a_library"),
        ("object.so", workshop.compile(sys.executable).read_bytes(), "not_a_library"),
        ("program.so", Path(shutil.which("ls")).read_bytes(), "not_a_library"),
        ("text.whl", b"hello", "not_a_library"),
        ("half.so", sound.read_bytes()[:9000], "truncated"),
        ("half.whl", whole[: len(whole) // 2], "truncated"),
    ]:
        (tmp_path / name).write_bytes(content)
        doctor.finds(cause, "", tmp_path / name)
    os.truncate(tmp_path / "half.so", 100 << 30)
    doctor.finds("too_large", "100.0 GiB", tmp_path / "half.so")
    (tmp_path / "half.so").unlink()
    os.mkfifo(tmp_path / "pipe.so")
    doctor.finds("not_a_library", "not a plain file", tmp_path / "pipe.so")
    doctor.finds("unreadable", "No such file", tmp_path / "absent.so")
    report = doctor.finds("no_ops", "holds no op library", ROOT / "docs")
    assert "There is nothing to check in" in report.as_text()


def test_wheel_that_claims_to_unpack_to_gigabytes(workshop, doctor, sound):
    wheel = workshop.wheel("bomb.whl", {"x/op.so": sound})
    data = bytearray(wheel.read_bytes())
    entry = data.rindex(b"PK\x01\x02")
    data[entry + 24 : entry + 28] = (3 << 30).to_bytes(4, "little")
    wheel.write_bytes(data)
    doctor.finds("too_large", "3.0 GiB", wheel)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-2200, 1200), st.integers(0, 255)), min_size=1, max_size=8))
def test_damaged_headers_are_read_or_refused(workshop, sound, changes):
    data = bytearray(sound.read_bytes())
    for position, value in changes:
        data[position] = value
    (workshop.folder / "damaged.so").write_bytes(data)
    try:
        assert elf.read(workshop.folder / "damaged.so").machine
    except Refusal as refusal:
        assert refusal.problem.cause in ("truncated", "not_a_library")


@pytest.mark.long("checker")
def test_saved_model(installed, tmp_path):
    succeed(sys.executable, "-c", wheels.SAVE_MODEL, tmp_path, cwd=installed)
    both = ("--import", "tensorflow_time_two", "--import", "tensorflow_zero_out")
    assert "works" in succeed(*COMMAND, tmp_path, *both, cwd=installed)
    with Doctor(imports=["tensorflow_time_two"], packages=installed) as doctor:
        doctor.finds("unregistered_op", "the op ZeroOut", tmp_path)
        os.truncate(tmp_path / "saved_model.pb", 999)
        doctor.finds("truncated", "saved_model.pb", tmp_path)


def test_program_that_is_no_python(sound):
    with Doctor(shutil.which("true")) as doctor:
        doctor.finds("toolchain", "exit status 0", sound)


def test_package_that_breaks_tensorflow_is_named(broken, workshop):  # noqa: F811
    library = workshop.link("any.so", "int any;")
    for subject in ([], [library]):
        assert_blames_numpy(broken, fail(*COMMAND, *subject, "--python", broken.python, cwd=ROOT))


def test_toolchain(checkout):
    command = (sys.executable, "-m", "tfop", "doctor")
    assert f"TensorFlow  {versions.TENSORFLOW}" in checkout.succeed(*command)
    assert not (checkout / ".tf_configure.bazelrc").exists()


def test_missing_programs_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("PATH", str(tmp_path))
    examine_programs(Project(tmp_path), report := Report(path=None))
    assert "no C++ compiler no-such-compiler" in report.as_text()
    assert "Install binutils" in report.as_text()
