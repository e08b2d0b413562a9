"""Builds ops for JAX on a GPU, with nvcc and g++ alone."""

from __future__ import annotations

import argparse
import importlib.util
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.base.process import run
from tfop.build import installed
from tfop.build.builder import Builder
from tfop.build.cache import Cache
from tfop.build.cuda import Cuda
from tfop.build.debugging import simulation_variables
from tfop.project.targets import Op

WORKER = Path(__file__).with_name("gpu_worker.py")


def find_cuda(cache: Cache) -> Cuda:
    asking = [sys.executable, str(WORKER), "--architecture"]
    try:
        architecture = run(asking, "", quiet=True).split()[-1]
    except UserError as error:
        # JAX prints a traceback for each plugin that it cannot start.
        reasons = re.findall(r"(?m)^\w+Error: (.*)", str(error))
        raise UserError(
            "JAX sees no GPU. With no NVIDIA GPU, add --simulated. With one, check that "
            'nvidia-smi lists it, and run `pip install "jax[cuda12]"`. JAX says:'
            + "".join(f"\n  {reason}" for reason in reasons)
        ) from None
    return installed.cuda_for(PROJECT, architecture, cache)


def asks_for_simulation(module: str, description: str | None) -> bool:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    parser.add_argument(
        "--simulated", action="store_true", help="use the simulated GPU, which needs no nvcc"
    )
    return bool(parser.parse_args().simulated)


@contextmanager
def jax_site(ops: list[Op], is_simulated: bool) -> Iterator[tuple[Path, Mapping[str, str]]]:
    """A folder with the ops' packages, and the variables for a program that uses them."""
    if not importlib.util.find_spec("jax"):
        raise UserError(f'{sys.executable} has no JAX. Run `pip install "jax[cuda12]"`.')
    cache = Cache.of_project(PROJECT)
    cuda = Cuda.simulated(PROJECT.sdk) if is_simulated else find_cuda(cache)
    builder = Builder(PROJECT, cache, installed.any_tensorflow(cache), cuda=cuda)
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        for op in (replace(op, jax=True, lite=False) for op in ops):
            files = {path: PROJECT.root / path for path in op.package_files(PROJECT.root)}
            files |= builder.package_files([op])
            copy_files({path.relative_to(op.package.parent): files[path] for path in files}, site)
        yield site, simulation_variables(PROJECT.sdk, cache) if is_simulated else {}
