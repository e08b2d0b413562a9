"""Installing from source with pip and uv, with build isolation on and no Bazel."""

import shutil
import sys

import pytest

from tests.support import versions
from tests.support.checkout import Checkout
from tests.support.commands import fail, path_without, succeed
from tests.support.repository import environments
from tests.support.tool import UV

EXAMPLE = """
import tensorflow as tf, tensorflow_zero_out as package
print("result", package.zero_out([7, 8]).numpy().tolist(), "on", tf.__version__)
"""


@pytest.fixture
def source(tmp_path):
    """Ships zero_out alone, to compile less."""
    checkout = Checkout(tmp_path / "my ops", with_venv=False)
    checkout.replace("BUILD", '"//tensorflow_time_two:time_two_py",', "")
    return checkout


@pytest.fixture
def path(tmp_path):
    """Its `python` has another TensorFlow than the target, and must not be used."""
    return path_without(tmp_path / "bin", "bazel", "bazelisk")


@pytest.fixture
def target(tmp_path):
    """An environment with the oldest TensorFlow."""
    yield environments.create(tmp_path / "env", "3.10", "pip", f"tensorflow=={versions.OLDEST}.*")
    shutil.rmtree(tmp_path / "env")


def assert_runs(python, minor=versions.OLDEST):
    assert f"result [7, 0] on {minor}." in succeed(python, "-c", EXAMPLE, cwd="/")


@pytest.mark.long("install")
@pytest.mark.parametrize("origin", ["folder", "git", "sdist"])
def test_pip_builds_against_the_targets_tensorflow(source, target, path, tmp_path, origin):
    requirement = source.path
    if origin == "git":
        source.commit()
        requirement = f"git+{source.path.as_uri()}"
    elif origin == "sdist":
        source.succeed(*UV, "build", "--sdist", "--out-dir", tmp_path / "dist")
        source.remove()
        (requirement,) = tmp_path.glob("dist/*.tar.gz")
    pip = [target.with_name("pip")] if origin == "folder" else [target, "-m", "pip"]
    succeed(*pip, "install", requirement, PATH=path)
    assert_runs(target)


@pytest.mark.long("install")
def test_uv_builds_again_for_each_environment(source, target, path, tmp_path):
    uv = path / "uv"
    source.succeed(uv, "pip", "install", ".", PATH=path, VIRTUAL_ENV=target.parents[1])
    assert_runs(target)
    other = environments.create(tmp_path / "other", "3.10", "tensorflow==2.19.*")
    source.succeed(uv, "pip", "install", "--python", "../other/bin/python", ".", PATH=path)
    assert_runs(other, "2.19")
    shutil.rmtree(tmp_path / "other")


@pytest.mark.long("install")
def test_editable_install_follows_edits_and_exposes_only_the_ops(source, target, path):
    source.succeed(target, "-m", "pip", "install", "--editable", ".", PATH=path)
    assert_runs(target)
    source.append("tensorflow_zero_out/__init__.py", "print('edited')\n")
    assert "edited" in succeed(target, "-c", EXAMPLE, cwd="/")
    assert "No module named 'tfop'" in fail(target, "-c", "import tfop", cwd="/")


@pytest.mark.long("install")
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_target_with_no_tensorflow_gets_the_newest(source, path, tmp_path, installer):
    python = environments.create(tmp_path / "env", "3.12", "pip")
    command = [python, "-m", "pip"] if installer == "pip" else [path / "uv", "pip"]
    source.succeed(*command, "install", ".", PATH=path, VIRTUAL_ENV=tmp_path / "env")
    assert_runs(python, versions.NEWEST)
    shutil.rmtree(tmp_path / "env")


def test_failure_of_a_hook_has_no_traceback(source, tmp_path):
    code = "import sys, tfop.backend; tfop.backend.build_wheel(sys.argv[1])"
    output = source.fail(sys.executable, "-c", code, tmp_path, CXX="g++-99")
    assert "no C++ compiler g++-99" in output
    assert "Traceback" not in output
