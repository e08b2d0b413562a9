"""Sources that were written without tfop in mind."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.checkout import DATA
from tests.support.commands import fail, succeed
from tests.support.repository import DOWNLOADS, ROOT
from tfop.project.old_code import advice
from tfop.scaffold.names import check_spelling, python_function

CASES = DATA / "outside_code"


class Probed:
    """Builds against a TensorFlow with no more than the flags that a plain cc_binary gets."""

    def __init__(self, python, folder):
        self.python, self.folder = python, folder
        succeed(python, ROOT / "tf/private/probe.py", folder, "native", DOWNLOADS / "probes")
        self.facts = json.loads((folder / "tensorflow.json").read_text())
        # It stands in for TensorFlow's library, which takes seconds to link to.
        self.stub = folder / "stub.so"
        soname = f"-Wl,-soname,{self.facts['identity']['library']}"
        succeed("c++", "-shared", soname, "-xc", os.devnull, "-o", self.stub)

    def cxx(self, *arguments):
        includes = [f"-isystem{self.folder / name}" for name in self.facts["includes"]]
        defines = [f"-D{define}" for define in self.facts["defines"]]
        return ["c++", self.facts["std_flag"], *includes, *defines, *arguments]

    def link(self, library, *arguments):
        flags = ["-shared", "-fPIC", "-O2", "-fdata-sections", "-Wl,--gc-sections", "-s"]
        succeed(*self.cxx(*flags, *arguments, "-Wl,--no-as-needed", self.stub, "-o", library))
        return library

    def listing(self, library, *registrations):
        listed = f"-DREGISTRATIONS={';'.join(registrations)}"
        return self.link(library, listed, DATA / "listed_kernels.cc")

    def recording(self, library, abi):
        runtime = self.folder / "lib" / self.facts["runtime"]
        files = [library, self.folder / "identity.json", runtime, library.with_suffix(".json")]
        return [self.python, "-I", ROOT / "tf/private/record.py", *files, abi, ""]

    def record(self, library, abi):
        succeed(*self.recording(library, abi))
        return json.loads(library.with_suffix(".json").read_text())


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    return Probed(sys.executable, tmp_path_factory.mktemp("probed") / "tf")


# Headers

FOR_AUTHORS = (
    *(f"tensorflow/core/{name}" for name in ("example", "framework", "lib", "platform", "public")),
    "tensorflow/core/util",
    "tsl/platform",
)
# TensorFlow's other kernels' headers are its own, but authors do borrow these.
BORROWED = (
    "tensorflow/core/kernels/quantization_utils.h",
    "tensorflow/core/kernels/meta_support.h",
)
# No include folder can mend the headers that include these.
NOT_SHIPPED = {
    r"gtest/|gmock/|benchmark/|.*/status_matchers\.h": "For tests, on libraries that pip lacks.",
    r".*/cell_reader-inl\.h": "For tests, and the package leaves this half out.",
    r"llvm/": "For TensorFlow's compiler. The package has few of LLVM's headers.",
    r"json/json\.h": "For the cloud file systems. The package lacks jsoncpp.",
    r".*/rocm/": "For ROCm, which pip's TensorFlow is built without.",
}


def bare_system(scratch):
    """Returns a flag that hides the system's copies of the libraries that TensorFlow bundles."""
    folder = scratch / "root/usr/include"
    folder.mkdir(parents=True)
    for path in Path("/usr/include").iterdir():
        if not re.match(r"farmhash|gif_lib|highwayhash|jerror|jpeg|png|re2|sqlite|zlib", path.name):
            (folder / path.name).symlink_to(path)
    return f"--sysroot={scratch}/root"


def assert_headers_find_their_includes(probed, scratch):
    include = probed.folder / "include"
    headers = [path for folder in FOR_AUTHORS for path in sorted((include / folder).rglob("*.h"))]
    names = [*(path.relative_to(include) for path in headers), *BORROWED]
    assert len(names) > 400
    (scratch / "all.cc").write_text("".join(f'#include "{name}"\n' for name in names))
    rule = succeed(*probed.cxx("-M", "-MG", bare_system(scratch), "all.cc"), cwd=scratch)
    files = re.findall(r"(?:\\.|[^\s\\])+", rule)[2:]
    missing = [name for name in files if not name.startswith("/")]
    assert [name for name in missing if not re.match("|".join(NOT_SHIPPED), name)] == []
    assert {"jpeglib.h", "png.h", "sqlite3.h"} <= {
        Path(name).name for name in files if "/include/external/" in name
    }


@pytest.mark.long("versions")
def test_every_header_for_authors_finds_its_includes(probed, tmp_path):
    assert_headers_find_their_includes(probed, tmp_path)


def test_fingerprint_header_compiles_links_and_runs(probed, tmp_path):
    (tmp_path / "key.cc").write_text(
        '#include "tensorflow/core/platform/fingerprint.h"\n'
        'extern "C" uint64_t Key() { return tensorflow::Fingerprint64(""); }\n'
    )
    library = probed.link(tmp_path / "key.so", tmp_path / "key.cc")
    code = f"""
import ctypes, os
ctypes.CDLL(os.path.realpath("{probed.folder}/lib/{probed.facts["identity"]["library"]}"))
key = ctypes.CDLL("{library}").Key
key.restype = ctypes.c_uint64
print(hex(key()))
"""
    assert "0x9ae16a3b2f90404f" in succeed(probed.python, "-c", code)


@pytest.mark.parametrize("name", ["zlib.h", "farmhash.h", "re2/re2.h", "snappy.h"])
def test_authors_copy_of_a_bundled_library_wins_from_a_later_folder(probed, tmp_path, name):
    (tmp_path / "own" / name).parent.mkdir(parents=True)
    (tmp_path / "own" / name).write_text("the_authors_own\n")
    (tmp_path / "op.cc").write_text(f'#include "{name}"\n')
    output = succeed(*probed.cxx(f"-isystem{tmp_path}/own", "-E", "-P", tmp_path / "op.cc"))
    assert output.split() == ["the_authors_own"]


# Old sources

FORMER_PATHS = (
    "third_party/eigen3/Eigen/Core",
    "tensorflow/core/util/cuda_kernel_helper.h",
    "tensorflow/core/kernels/bounds_check.h",
    "tensorflow/core/lib/core/blocking_counter.h",
    "tensorflow/stream_executor/stream.h",
)


def assert_one_error_that_names_the_port(output):
    assert len(re.findall(r"\.cc:\d+:\d+: error: ", output)) == 1
    assert "deprecated" not in output
    assert "Run `tfop port PATH`" in output


@pytest.mark.long("versions")
@pytest.mark.parametrize("command", [("bazel", "build", "//aged:aged_py"), ("make", "aged_op")])
def test_old_source_shows_its_one_error_in_a_build(workspace, command):
    workspace.add_op("aged", "named_op.cc")
    shutil.copy(CASES / "one_error.cc", workspace / "aged/named_op.cc")
    try:
        assert_one_error_that_names_the_port(workspace.fail(*command))
    finally:
        (workspace / "aged/BUILD").unlink()


def test_old_source_shows_its_one_error(probed):
    output = fail(*probed.cxx("-Wall", "-fsyntax-only", CASES / "one_error.cc"))
    assert_one_error_that_names_the_port(output)
    assert "tfop port PATH" in advice(output)


def test_only_tensorflows_deprecations_are_hidden_and_a_define_shows_them(probed, tmp_path):
    (tmp_path / "op.cc").write_text(
        '#include "absl/base/macros.h"\n'
        'ABSL_DEPRECATED("theirs") int a();\n'
        '[[deprecated("mine")]] int b();\n'
        "int c = a() + b();\n"
    )
    for flags, shown in (([], ["mine"]), (["-DTFOP_DEPRECATION_WARNINGS"], ["theirs", "mine"])):
        output = succeed(*probed.cxx(*flags, "-fsyntax-only", tmp_path / "op.cc"))
        assert re.findall(r"is deprecated: (\w+)", output) == shown


def test_source_that_tests_for_the_old_api_finds_none(probed, tmp_path):
    tests = " || ".join(f'__has_include("{path}")' for path in FORMER_PATHS)
    (tmp_path / "op.cc").write_text(f"""
#if {tests}
#error "It takes this for an old TensorFlow."
#endif
#include "absl/status/status.h"
template <typename S> constexpr auto HasOk(int) -> decltype(S::OK(), true) {{ return true; }}
template <typename S> constexpr bool HasOk(...) {{ return false; }}
static_assert(!HasOk<absl::Status>(0));
""")
    succeed(*probed.cxx("-fsyntax-only", tmp_path / "op.cc"))


@pytest.mark.parametrize("path", [*FORMER_PATHS, "third_party/mine.h"])
def test_advice_knows_the_former_include_paths(probed, tmp_path, path):
    (tmp_path / "op.cc").write_text(f'#include "{path}"\n')
    output = fail(*probed.cxx("-fsyntax-only", tmp_path / "op.cc"))
    assert bool(advice(output)) == (path in FORMER_PATHS)


def assert_advice_knows_each_idiom(probed):
    source = DATA / "dropped_idioms.cc"
    output = fail(*probed.cxx("-fsyntax-only", "-fdiagnostics-color=never", source))
    reports = re.split(r"(?m)^(?=\S+: error: |\S+: In instantiation of )", output)
    # An error in a template is reported there, after the line that needs it.
    advised, line = set(), None
    for report in reports:
        if match := re.search(r"dropped_idioms\.cc:(\d+):\d+: +(error|required from)", report):
            line = int(match[1])
        if advice(report):
            advised.add(line)
    first, unadvised = 1, []
    for block in source.read_text().split("\n\n"):
        lines = range(first, first + block.count("\n") + 1)
        first = lines.stop + 1
        if block.endswith((";", "}")) and advised.isdisjoint(lines):
            unadvised.append(block)
    # This one compiles up to 2.19.
    assert [block for block in unadvised if "IsNotFound" not in block] == []
    assert len(unadvised) == ("IsNotFound" not in output)


@pytest.mark.long("versions")
def test_advice_knows_each_idiom(probed):
    assert_advice_knows_each_idiom(probed)


def test_advice_is_silent_about_other_errors(tmp_path):
    (tmp_path / "op.cc").write_text("""
struct Reply {};
[[deprecated]] int ValueOrDie();
int warned = ValueOrDie();
int misspelt = ValueOrDie() + lenght;
int code = Reply::OK();
auto text = Reply().ToString();
struct Counter { int count TF_GUARDED_BY(lock); };
""")
    assert advice(fail("c++", "-fsyntax-only", tmp_path / "op.cc")) == ""


# Registrations


def faults_of(probed, library, abi):
    output = fail(*probed.recording(library, abi))
    assert not library.with_suffix(".json").exists()
    return [line for line in output.splitlines() if line.startswith("error: ")]


def assert_one_each(faults, *expected):
    for part in expected:
        assert sum(part in fault for fault in faults) == 1, (part, faults)
    assert len(faults) == len(expected), faults


@pytest.mark.parametrize("abi", ["native", "plain"])
def test_kernel_for_what_does_not_exist_stops_the_build(probed, tmp_path, abi):
    devices = ("cpu", "CUP", "CUDA", "DEVICE_CPU", "CPU:0", "CPU_XLA_JIT", "")
    library = probed.listing(
        tmp_path / "wrong.so",
        'Op("Echo"); Kernel("Echo"); Kernel("Ecoh")',
        *(f'Kernel("Echo", "{device}")' for device in devices),
        'Kernel("Echo", "GPU", {"x", "shape"})',
        'Kernel("Echo", "TPU", {}, "dtype"); Kernel("Echo", "NPU", {}, "n")',
    )
    assert_one_each(
        faults_of(probed, library, abi),
        "a kernel for Ecoh, which it does not define",
        *(f'Echo on "{device}", which is no known device' for device in devices),
        'HostMemory("shape"), but the op has no such input or output',
        'constraint on "dtype", but the op has no such type attribute',
        'constraint on "n", but the op has no such type attribute',
    )


def test_plugins_devices_and_declared_names_build(probed, tmp_path):
    devices = ("CPU", "DEFAULT", "NPU", "TPU", "TPU_SYSTEM", "XLA_CPU", "XLA_CPU_JIT", "ACME_CHIP")
    library = probed.listing(
        tmp_path / "right.so",
        'Op("Echo"); Op("Bare"); Kernel("Other>Declared"); Kernel("Echo", "GPU", {"x", "y"})',
        *(f'Kernel("Echo", "{device}")' for device in devices),
    )
    assert probed.record(library, "native")["ops"] == ["Bare", "Echo"]


def test_plain_library_may_have_only_kernels_or_only_ops(probed, tmp_path):
    kernels = probed.listing(tmp_path / "kernels.so", 'Kernel("Theirs"); Kernel("Relu", "NPU")')
    assert "Relu, which TensorFlow already defines" in faults_of(probed, kernels, "native")[0]
    assert probed.record(kernels, "plain")["ops"] == []
    ops = probed.listing(tmp_path / "ops.so", 'Op("Bare")')
    identity = probed.facts["identity"]
    expected = {"format": 1, "abi": "native", "tensorflow": identity, "ops": ["Bare"]}
    assert probed.record(ops, "plain") == expected


def test_plain_library_that_registers_nothing_gets_no_record(probed, tmp_path):
    library = probed.listing(tmp_path / "helper.so")
    succeed(*probed.recording(library, "plain"))
    assert not library.with_suffix(".json").exists()


def assert_each_macro_is_checked(probed, scratch):
    xla = [f"-isystem{probed.folder / name}" for name in probed.facts["xla_includes"]]
    runtime = (probed.folder / "lib" / probed.facts["runtime"]).resolve()
    source = DATA / "misregistered.cc"
    library = probed.link(scratch / "macros.so", *xla, source, "-fuse-ld=gold", runtime)
    assert_one_each(
        faults_of(probed, library, "native"),
        *(f"for {op}, which it does not define" for op in ("Plain", "System", "Xla", "XlaOnTpu")),
        'Right on "GPU", which is no known XLA device',
        'Right with a constraint on "T"',
    )


@pytest.mark.long("versions")
def test_each_macro_is_checked(probed, tmp_path):
    assert_each_macro_is_checked(probed, tmp_path)


# Keywords


def lay_out_keyword_ops(probed, site):
    """TensorFlow skips one package's keywords, and writes the other's into code that fails."""
    for package, names, more in (
        ("skipped", ("Pass", "IF", "Exec", "Len", "Match", "Acme>Pass"), ""),
        ("unknown", ("Await",), 'Op("Wait", "async: bool = false"); Kernel("Wait")'),
    ):
        folder = site / package / "python/ops"
        folder.mkdir(parents=True)
        shutil.copytree(ROOT / "tf/runtime", folder, dirs_exist_ok=True)
        listed = (f'Op("{name}"); Kernel("{name}")' for name in names)
        probed.record(probed.listing(folder / f"_{package}_ops.so", *listed, more), "native")
    return site


def assert_keyword_ops_run(probed, site):
    output = succeed(probed.python, CASES / "call_keyword_ops.py", PYTHONPATH=site)
    assert "has no pass. Use: acme_pass, exec_, if_, len, match, pass_." in output


def test_op_named_as_a_keyword_gets_a_function(probed, tmp_path):
    assert_keyword_ops_run(probed, lay_out_keyword_ops(probed, tmp_path))


def test_new_op_calls_the_function_that_the_loader_makes():
    ops = ("Pass", "Await", "Exec", "Match", "Acme>Pass")
    assert [*map(python_function, ops)] == ["pass_", "await_", "exec_", "match", "acme_pass"]
    check_spelling("pass_")


@pytest.mark.long("versions")
def test_portable_keyword_op_has_static_shapes_checks_and_a_snapshot(checkout):
    checkout.add_portable_op("words", (CASES / "portable_keywords.cc").read_text())
    checkout.succeed("make", "words_op")
    shutil.copy(CASES / "check_portable_keywords.py", checkout / "check.py")
    checkout.succeed(sys.executable, "check.py")
    checkout.succeed(sys.executable, "-m", "tfop", "snapshot", "words")
    assert 'name: "Await"' in (checkout / "words/python/ops/words_ops.pbtxt").read_text()


@pytest.mark.long("versions")
def test_all_of_it_holds_on_the_oldest_tensorflow(oldest_python, tmp_path):
    probed = Probed(oldest_python, tmp_path / "tf")
    assert_headers_find_their_includes(probed, tmp_path)
    assert_advice_knows_each_idiom(probed)
    assert_each_macro_is_checked(probed, tmp_path)
    assert_keyword_ops_run(probed, lay_out_keyword_ops(probed, tmp_path))
