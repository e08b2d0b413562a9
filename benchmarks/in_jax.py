"""A portable addition in the newest JAX, against a handler that is written by hand."""

from __future__ import annotations

import sys

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.build.building import build_in_place
from tfop.environments.python import Environment
from tfop.project.settings import Settings


def main() -> None:
    build_in_place(PROJECT, "portable_add", Settings(sys.executable))
    with Environment(PROJECT, PROJECT.state / "benchmark-jax", "3.13").temporary("jax") as python:
        command = [python, PROJECT.root / "benchmarks/jax_worker.py"]
        run(command, "The benchmark failed in JAX.", cwd=PROJECT.root)


if __name__ == "__main__":
    sys.exit(exit_status(main))
