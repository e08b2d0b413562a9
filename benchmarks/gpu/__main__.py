"""Tests and times all that runs on a GPU, and compares the simulated GPU with the real one.

It needs JAX, TensorFlow or PyTorch with CUDA, nvcc and g++. It needs no Bazel and no network.
"""

from __future__ import annotations

import argparse
import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import PROJECT
from benchmarks.gpu import packages, programs
from tfop.base.errors import UserError, exit_status
from tfop.base.process import run
from tfop.build.cache import Cache
from tfop.build.cuda import Cuda
from tfop.build.debugging import simulation_variables

FEATURE_TESTS = {"jax": "jax_gpu_cases", "tensorflow": "gpu_features", "torch": "in_torch.gpu"}
TIME_TWO = ("kernels/time_two_kernels.cu.cc", "tests/time_two_gpu_check.cu.cc")
TRITON = "//examples/triton_add:triton_add_gpu_check"


def check_time_two(cuda: Cuda, scratch: Path) -> None:
    sources = [PROJECT.root / "tensorflow_time_two/cc" / each for each in TIME_TWO]
    run([programs.build(cuda, sources, scratch / "time_two")], "")


def check_triton() -> None:
    if not (shutil.which("bazel") and PROJECT.bazelrc.exists()):
        print("It is left out, as only a configured Bazel builds it.")
        return
    run(["bazel", "run", "--config=cuda", TRITON], "", cwd=PROJECT.root)


def run_all(steps: dict[str, Callable[[], object]]) -> None:
    """A machine with a GPU may be hard to get, so one failure does not end the run."""
    failed = []
    for name, step in steps.items():
        print(f"\n== {name}", flush=True)
        try:
            step()
        except UserError as error:
            print(error)
            failed.append(name)
    if failed:
        raise UserError(f"These failed, as shown above: {', '.join(failed)}.")
    print("\nAll checks pass.")


def _frameworks_here(is_simulated: bool) -> list[str]:
    """JAX or TensorFlow comes first. PyTorch's own kernels cannot run on the simulated GPU."""
    found = list(filter(importlib.util.find_spec, ["jax", "tensorflow"]))[:1]
    if not is_simulated and importlib.util.find_spec("torch"):
        found.append("torch")
    if not found:
        raise UserError(
            f'{sys.executable} has no JAX and no TensorFlow. Run `pip install "jax[cuda12]"`.'
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "--simulated", action="store_true", help="try this command on the simulated GPU"
    )
    is_simulated = parser.parse_args().simulated
    frameworks = _frameworks_here(is_simulated)
    cache = Cache.of_project(PROJECT)
    cuda = Cuda.simulated(PROJECT.sdk) if is_simulated else packages.find_cuda(frameworks[0], cache)
    simulation = simulation_variables(PROJECT.sdk, cache)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        variables = packages.build(frameworks, cuda, cache, scratch / "site")
        variables |= simulation if is_simulated else {}

        def python(*arguments: str) -> None:
            run([sys.executable, "-m", *arguments], "", cwd=scratch, env=variables)

        steps: dict[str, Callable[[], object]] = {}
        for each in frameworks:
            tests = f"tests.ops.cases.{FEATURE_TESTS[each]}"
            steps[f"Features in {each}"] = partial(python, "unittest", "--verbose", tests)
            steps[f"Examples and speed in {each}"] = partial(python, packages.WORKER, each)
        if not is_simulated:
            steps["The native time_two"] = partial(check_time_two, cuda, scratch)
            steps["The Triton example"] = check_triton
        steps["Planted faults"] = partial(
            programs.compare, None if is_simulated else cuda, simulation, scratch
        )
        run_all(steps)


if __name__ == "__main__":
    sys.exit(exit_status(main))
