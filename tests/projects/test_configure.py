"""./configure.sh."""

import sys

import pytest

from tests.support import versions
from tests.support.commands import fail, script
from tests.support.repository import ROOT, environments

SAVED = ".tf_configure.bazelrc"


def test_writes_one_ignored_file_and_is_safe_to_repeat(checkout):
    (checkout / ".venv").unlink()
    (checkout / ".tfop/downloads").unlink()
    checkout.succeed("git", "init", "--quiet")
    checkout.succeed("git", "add", ".")
    output = checkout.succeed("./configure.sh")
    assert f"TensorFlow  {versions.TENSORFLOW}" in output
    assert "Next: bazel build :build_pip_pkg" in output
    others = checkout.succeed("git", "ls-files", "--others", "-x/.tfop/", "-x__pycache__")
    assert others.split() == [SAVED, "user.bazelrc"]
    assert not checkout.succeed("git", "ls-files", "--others", "--modified", "--exclude-standard")

    first = (checkout / SAVED).read_text()
    checkout.succeed("./configure.sh")
    assert (checkout / SAVED).read_text() == first


@pytest.mark.long("versions")
def test_named_python_wins_and_holds(checkout, oldest_python):
    output = checkout.succeed("./configure.sh", PYTHON_BIN_PATH=oldest_python)
    assert f"TensorFlow  {versions.OLDEST}." in output
    assert str(oldest_python) in checkout.succeed("./configure.sh")


def test_python_without_tensorflow_is_refused_and_left_alone(checkout, tmp_path):
    python = environments.create(tmp_path / "env", "{}.{}".format(*sys.version_info))
    before = sorted((tmp_path / "env").rglob("*-info"))
    assert "cannot import TensorFlow" in checkout.fail("./configure.sh", PYTHON_BIN_PATH=python)
    assert sorted((tmp_path / "env").rglob("*-info")) == before


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PYTHON_BIN_PATH": "/no/python"}, "PYTHON_BIN_PATH is /no/python"),
        ({"TF_NEED_CUDA": "maybe"}, "Set it to 1 for CUDA"),
        ({"TF_NEED_CUDA": "1", "CUDA_TOOLKIT_PATH": "/no/cuda"}, "/no/cuda, which has no bin/nvcc"),
    ],
)
def test_bad_setting_is_explained_and_the_old_file_stays(checkout, variables, message):
    checkout.write(SAVED, "# earlier\n")
    assert message in checkout.fail("./configure.sh", **variables)
    assert (checkout / SAVED).read_text() == "# earlier\n"


def test_broken_nvcc_is_explained(checkout, tmp_path):
    script(tmp_path / "cuda/bin/nvcc", "echo out of order; exit 1")
    output = checkout.fail("./configure.sh", TF_NEED_CUDA=1, CUDA_TOOLKIT_PATH=tmp_path / "cuda")
    assert "does not work" in output
    assert "out of order" in output


def test_other_systems_are_told_what_is_supported():
    code = "import platform; platform.system = lambda: 'FreeBSD'; import tfop"
    assert "and macOS, and this is FreeBSD" in fail(sys.executable, "-c", code, cwd=ROOT)


def test_newer_bazel_gets_module_mode(checkout):
    checkout.write(".bazelversion", "9.0.0\n")
    checkout.succeed("./configure.sh")
    assert "common --enable_bzlmod" in (checkout / SAVED).read_text()
