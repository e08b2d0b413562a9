"""The wheel builds, and its libraries work with this TensorFlow."""

import subprocess
import sys
from pathlib import Path

import pytest

from tfop.project.ops import Workspace

ROOT = Path(__file__).parents[1]


def run(*command):
    subprocess.run(command, cwd=ROOT, check=True)


def test_wheel_works(tmp_path):
    if not Workspace(ROOT).declared():
        pytest.skip("The wheel has no op yet. Add one with `python -m tfop new NAME`.")
    run("bazel", "build", ":build_pip_pkg")
    run("bazel-bin/build_pip_pkg", tmp_path)
    (wheel,) = tmp_path.iterdir()
    run(sys.executable, "-m", "tfop", "doctor", wheel)
