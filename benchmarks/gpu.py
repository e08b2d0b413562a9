"""Checks the portable GPU kernels against the CPU's, and prints their bandwidth.

It needs JAX with CUDA, nvcc and g++. It needs no TensorFlow and no Bazel.
"""

from __future__ import annotations

import shutil
import sys

from benchmarks import PROJECT
from benchmarks.jax_site import WORKER, asks_for_simulation, jax_site
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.project.ops import Workspace

OPS = ("portable_time_two", "segmentation_ops")


def main() -> None:
    is_simulated = asks_for_simulation("benchmarks.gpu", __doc__)
    ops = [Workspace(PROJECT.root, cuda=True).find(name) for name in OPS]
    with jax_site(ops, is_simulated) as (site, variables):
        (site / "portable_time_two/__init__.py").write_text("")  # It imports TensorFlow.
        worker = shutil.copy(WORKER, site)  # In its own folder, it would import the sources.
        run([sys.executable, worker], "The check failed, as shown above.", env=variables)


if __name__ == "__main__":
    sys.exit(exit_status(main))
