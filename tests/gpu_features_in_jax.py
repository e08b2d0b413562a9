"""Builds the ops that use each feature of a portable GPU kernel, and tests them in JAX.

It needs JAX with CUDA, nvcc and g++. It needs no TensorFlow and no Bazel.
"""

import os
import sys
from pathlib import Path

from benchmarks.jax_site import asks_for_simulation, jax_site
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.project.targets import Op

DATA = Path("tests/data")
ON_GPU = Op(
    "on_gpu",
    Path("on_gpu"),
    [DATA / "gpu_less_op.cc"],
    cuda_srcs=[DATA / "gpu_ops.cu.cc", DATA / "gpu_faults.cu.cc"],
    abi="portable",
)


def main():
    is_simulated = asks_for_simulation("tests.gpu_features_in_jax", __doc__)
    with jax_site([ON_GPU], is_simulated) as (site, variables):
        path = os.pathsep.join([str(site), *sys.path])
        command = [sys.executable, "-m", "unittest", "--verbose", "tests.ops.cases.jax_gpu_cases"]
        run(command, "The check failed, as shown above.", env={**variables, "PYTHONPATH": path})


if __name__ == "__main__":
    sys.exit(exit_status(main))
