"""What the wheel holds, and where it runs."""

import re
import shutil
import sys

import pytest

from tests.support import versions, wheels
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.repository import environments
from tfop.environments.known_good import LIMITS


def test_tag_is_auditwheels_verdict(wheel):
    assert wheel.match("tensorflow_custom_ops-*-py3-none-manylinux_*.whl")
    report = " ".join(succeed(sys.executable, "-m", "auditwheel", "show", wheel).split())
    # TensorFlow's library is outside the wheel, so auditwheel gives the tag as a constraint.
    verdicts = re.findall(r'"(manylinux_\w+)"', report)
    assert any(verdict in wheel.name for verdict in verdicts), report


def test_holds_only_the_packages(wheel):
    wheels.assert_holds_only_the_examples(wheel)


def test_holds_no_path_of_the_build_machine(wheel, workspace):
    wheels.assert_holds_no_build_path(wheel, workspace)


def test_requires_the_tensorflow_that_it_was_built_against(wheel):
    assert wheels.metadata(wheel).get_all("Requires-Dist") == [versions.REQUIREMENT, *LIMITS]


@pytest.mark.long("versions")
def test_runs_on_another_python_with_tensorflow_cpu(installed, cpu_python):
    wheels.run_op_tests(cpu_python, installed)


@pytest.mark.long("versions")
def test_output_folder_is_text_and_its_files_stay(wheel, workspace, tmp_path):
    folder = tmp_path / "a b; $(touch x)"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    assert workspace.bazel_wheel(folder).read_bytes() == wheel.read_bytes()
    assert (folder / "notes.txt").read_text() == "mine"
    assert "is a file" in workspace.fail("bazel-bin/build_pip_pkg", folder / "notes.txt")


@pytest.mark.long("install")
def test_runs_in_a_frozen_application(checkout, tmp_path):
    checkout.ship_only("//tensorflow_zero_out:zero_out_py", "//examples/rms_norm:rms_norm_py")
    checkout.succeed("make", "pip_pkg")
    (wheel,) = (checkout / "artifacts").iterdir()
    packages = (f"tensorflow=={versions.MINOR}.*", "pyinstaller", wheel)
    with environments.temporary(tmp_path / "env", versions.OTHER_PYTHON, *packages) as python:
        succeed(python, "-m", "PyInstaller", DATA / "frozen_application.py", cwd=tmp_path)
    output = succeed(tmp_path / "dist/frozen_application/frozen_application")
    shutil.rmtree(tmp_path / "dist")
    assert "[5, 0] [[1.0, -2.0]] [ 1. -1.]" in output
