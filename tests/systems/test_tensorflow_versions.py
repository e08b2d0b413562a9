"""Building against, and loading in, another TensorFlow than the one that runs the tests."""

import shutil

import pytest

from tests.support import versions, wheels
from tests.support.checkout import DATA, OP_TESTS, bazel_checkout
from tests.support.commands import fail
from tests.support.repository import PROJECT, environments
from tfop.environments.python import Environment

pytestmark = pytest.mark.skipif(
    versions.MINOR == versions.OLDEST, reason="these need .venv to hold a newer TensorFlow"
)
STRICT = ("--copt=-Wall", "--copt=-Werror")


@pytest.mark.long("versions")
def test_op_tests_pass_on_the_oldest_with_no_warning(oldest_python, tmp_path):
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=oldest_python) as checkout:
        assert "2 tests pass" in checkout.succeed("bazel", "test", *STRICT, *OP_TESTS)


@pytest.mark.long("versions")
def test_make_builds_a_working_wheel_for_the_oldest(oldest_python, checkout, tmp_path):
    checkout.succeed("make", "pip_pkg", PYTHON_BIN_PATH=oldest_python, CXXFLAGS="-Wall -Werror")
    (wheel,) = (checkout / "artifacts").iterdir()
    assert wheels.metadata(wheel)["Requires-Dist"] == f"tensorflow=={versions.OLDEST}.*"
    wheels.run_op_tests(oldest_python, wheels.install(wheel, tmp_path / "installed"))


@pytest.mark.long("versions")
def test_wheel_in_the_wrong_tensorflow_names_both_before_loading(installed, oldest_python):
    code = """
import atexit
atexit.register(lambda: print("opened:", "_zero_out_ops" in open("/proc/self/maps").read()))
import tensorflow_zero_out
"""
    output = fail(oldest_python, "-c", code, cwd=installed)
    assert (
        f"ImportError: tensorflow_zero_out has a build for TensorFlow {versions.MINOR}, "
        f"but {versions.OLDEST}."
    ) in output
    assert f'pip install "{versions.REQUIREMENT}"' in output
    assert "opened: False" in output


@pytest.mark.long("versions")
def test_upgrade_in_place_is_noticed(tmp_path):
    python = environments.create(tmp_path / "env", "3.10", f"tensorflow-cpu=={versions.OLDEST}.*")
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=python) as checkout:
        checkout.write(
            "v/BUILD",
            "cc_binary(name = 'v', srcs = glob(['*.cc']), "
            "deps = ['@local_config_tf//:tf_header_lib'])",
        )
        shutil.copy(DATA / "print_version.cc", checkout / "v")
        assert f"version {versions.OLDEST}." in checkout.succeed("bazel", "run", "//v")
        Environment(PROJECT, tmp_path / "env", "3.10").install(
            f"tensorflow-cpu=={versions.MINOR}.*"
        )
        assert f"version {versions.MINOR}." in checkout.succeed("bazel", "run", "//v")
    shutil.rmtree(tmp_path / "env")


@pytest.mark.long("versions")
def test_condas_tensorflow_is_refused_with_the_reason(conda_forge, checkout, tmp_path):
    conda_python = conda_forge("conda-tensorflow", "tensorflow-cpu=2.19", "python=3.11")
    conda_python /= "bin/python"
    assert "conda's differs" in checkout.fail("./configure.sh", PYTHON_BIN_PATH=conda_python)

    pip_python = environments.cached("3.12", "tensorflow==2.19.*")
    checkout.succeed("make", "zero_out_op", PYTHON_BIN_PATH=pip_python)
    output = checkout.fail(conda_python, "-c", "import tensorflow_zero_out")
    assert "was built for pip's TensorFlow 2.19" in output
    assert "conda's 2.19" in output
