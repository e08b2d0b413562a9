"""The probe, on stand-ins for TensorFlows that are built in other ways than the installed one."""

import json
import sys

import pytest

from tests.support.commands import fail, succeed
from tests.support.repository import ROOT

NIGHTLY_FLAGS = ["-stdlib=libc++", "--std=c++20", "-DEIGEN_MAX_ALIGN_BYTES=64"]
RELEASE_FLAGS = ["-D_GLIBCXX_USE_CXX11_ABI=1", "--std=c++17", "-DEIGEN_MAX_ALIGN_BYTES=64"]
BUNDLED = [
    "protobuf+/third_party/utf8_range",
    "xla++third_party_ext+ml_dtypes_py",
    "xla++third_party_ext+highwayhash",
    "xla++third_party_ext+farmhash_archive/src",
    "xla++third_party_ext+farmhash_gpu_archive/src",
]
PACKAGE = """
import types
__version__, __compiler_version__ = "2.23.0-dev20261202", "Clang 22"
sysconfig = types.SimpleNamespace(
    get_lib=lambda: __path__[0],
    get_compile_flags=lambda: [f"-I{{__path__[0]}}/include", *{flags}],
    get_build_info=dict,
)
"""


def stand_in(folder, flags):
    """Returns the variable that makes Python import it."""
    package = folder / "site/tensorflow"
    for name in ("tensorflow", "absl/base", *(f"external/{each}" for each in BUNDLED)):
        (package / "include" / name).mkdir(parents=True)
    for name in (
        "libtensorflow_framework.so.2",
        "libtensorflow_cc.so.2",
        "include/absl/base/config.h",
    ):
        (package / name).touch()
    (package / "__init__.py").write_text(PACKAGE.format(flags=flags))
    return {"PYTHONPATH": package.parent}


def probe(folder, flags):
    succeed(sys.executable, ROOT / "tf/private/probe.py", folder / "tf", **stand_in(folder, flags))
    return json.loads((folder / "tf/tensorflow.json").read_text())


def compiling(folder, facts, *more):
    """The command for a source that includes a header of TensorFlow."""
    (folder / "op.cc").write_text('#include "absl/base/config.h"\n')
    includes = [f"-isystem{folder}/tf/{name}" for name in facts["includes"]]
    defines = [f"-D{define}" for define in facts["defines"]]
    return ["c++", "-fsyntax-only", facts["std_flag"], *includes, *defines, *more, folder / "op.cc"]


def test_learns_the_library_the_standard_and_the_bundled_folders(tmp_path):
    facts = probe(tmp_path, NIGHTLY_FLAGS)
    assert (facts["identity"]["cxx_library"], facts["std_flag"]) == ("libc++", "-std=c++20")
    assert facts["identity"]["abi_flags"] == ["-DEIGEN_MAX_ALIGN_BYTES=64"]
    found = facts["includes"][2:] + facts["xla_includes"]
    assert found == [f"include/external/{name}" for name in BUNDLED[:4]]
    assert "TensorFlow is built with libc++, and this" in fail(*compiling(tmp_path, facts))


def test_older_standard_than_tensorflows_stops_the_compiler(tmp_path):
    facts = probe(tmp_path, [*RELEASE_FLAGS, "--std=c++20"])
    assert facts["identity"]["cxx_library"] == "libstdc++"
    assert not succeed(*compiling(tmp_path, facts))
    assert "TensorFlow needs -std=c++20" in fail(*compiling(tmp_path, facts, "-std=c++17"))


@pytest.mark.parametrize("flag", ["-fnew-abi=2", "-stdlib=other", "-I/else", '-f"@X@'])
def test_unknown_flag_stops_a_native_source_by_its_name(tmp_path, flag):
    output = fail(*compiling(tmp_path, probe(tmp_path, [*RELEASE_FLAGS, flag])))
    assert f"asks for {json.dumps(flag)[1:-1]}, which this tfop does not know" in output


def test_configure_follows_tensorflow_and_names_an_unknown_flag(checkout, tmp_path):
    output = checkout.succeed("./configure.sh", **stand_in(tmp_path, [*NIGHTLY_FLAGS, "-fnew"]))
    assert "C++         libc++ and -std=c++20" in output
    assert "warning: TensorFlow 2.23.0-dev20261202 asks for -fnew, which" in output
    assert "--cxxopt=-std=c++20" in (checkout / ".tf_configure.bazelrc").read_text()
