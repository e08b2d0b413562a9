"""Portable ops in the newest PyTorch, against two ways to bind a kernel and against its own op."""

from __future__ import annotations

import os
import sys

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.build.building import build_in_place
from tfop.environments.python import Environment
from tfop.project.settings import Settings

PACKAGES = ("torch", "numpy", "apache-tvm-ffi", "ninja", "setuptools")


def main() -> None:
    for name in ("portable_add", "rms_norm"):
        build_in_place(PROJECT, name, Settings(sys.executable))
    environment = Environment(PROJECT, PROJECT.state / "benchmark-torch", "3.12")
    with environment.temporary(*PACKAGES) as python:
        variables = {
            "PATH": os.pathsep.join([str(python.parent), os.environ["PATH"]]),
            "PYTHONPATH": str(PROJECT.root / "examples"),
        }
        command = [python, PROJECT.root / "benchmarks/torch_worker.py"]
        run(command, "The benchmark failed in PyTorch.", cwd=PROJECT.root, env=variables)


if __name__ == "__main__":
    sys.exit(exit_status(main))
