"""The probe, on stand-ins for TensorFlows that are built in other ways than the installed one."""

import json
import shutil
import sys

import pytest

from tests.support.checkout import DATA
from tests.support.commands import fail, succeed
from tests.support.repository import ROOT
from tf.private.linkage import Linkage

NIGHTLY_FLAGS = ["-stdlib=libc++", "--std=c++20", "-DEIGEN_MAX_ALIGN_BYTES=64"]
RELEASE_FLAGS = ["-D_GLIBCXX_USE_CXX11_ABI=1", "--std=c++17", "-DEIGEN_MAX_ALIGN_BYTES=64"]
BUNDLED = [
    "protobuf+/third_party/utf8_range",
    "xla++third_party_ext+ml_dtypes_py",
    "xla++third_party_ext+highwayhash",
    "xla++third_party_ext+farmhash_archive/src",
    "xla++third_party_ext+farmhash_gpu_archive/src",
]


def stand_in(folder, flags):
    """Returns the variables that make Python import it."""
    package = folder / "site/tensorflow"
    for name in ("tensorflow", "absl/base", *(f"external/{each}" for each in BUNDLED)):
        (package / "include" / name).mkdir(parents=True)
    for name in (
        "libtensorflow_framework.so.2",
        "libtensorflow_cc.so.2",
        "include/absl/base/config.h",
    ):
        (package / name).touch()
    shutil.copy(DATA / "tensorflow_stand_in.py", package / "__init__.py")
    return {"PYTHONPATH": package.parent, "STAND_IN_FLAGS": " ".join(flags)}


def probe(folder, flags, **variables):
    variables |= stand_in(folder, flags)
    succeed(sys.executable, ROOT / "tf/private/probe.py", folder / "tf", **variables)
    return json.loads((folder / "tf/tensorflow.json").read_bytes())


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


def test_odd_path_survives_an_ascii_locale(tmp_path):
    folder = tmp_path / "é\t ops"
    facts = probe(folder, RELEASE_FLAGS, LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
    assert facts["package_dir"] == str(folder / "site/tensorflow")


def test_stub_is_found_below_a_path_with_a_colon(tmp_path):
    stub, library = tmp_path / "a:b/stub/libstub.so", tmp_path / "a:b/op.so"
    stub.parent.mkdir(parents=True)
    (tmp_path / "stub.c").write_text("int defined;")
    (tmp_path / "op.c").write_text("extern int defined, absent; int *all[] = {&defined, &absent};")
    succeed("cc", "-shared", tmp_path / "stub.c", "-o", stub)
    succeed("cc", "-shared", tmp_path / "op.c", "-o", library, "-L", stub.parent, "-lstub")
    assert Linkage(library, stub).undefined == ["absent"]


def test_configure_follows_tensorflow_and_names_an_unknown_flag(checkout, tmp_path):
    output = checkout.succeed("./configure.sh", **stand_in(tmp_path, [*NIGHTLY_FLAGS, "-fnew"]))
    assert "C++         libc++ and -std=c++20" in output
    assert "warning: TensorFlow 2.23.0-dev20261202 asks for -fnew, which" in output
    assert "--cxxopt=-std=c++20" in (checkout / ".tf_configure.bazelrc").read_text()
