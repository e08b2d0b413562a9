"""Builds ops for JAX on a GPU, with nvcc and g++ alone."""

from __future__ import annotations

import argparse
import importlib.util
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import PROJECT
from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.base.process import Command, run
from tfop.build import toolchain
from tfop.build.cuda import Cuda, simulation_variables
from tfop.build.portable import Portable
from tfop.project.runtime import files_of
from tfop.project.settings import Settings
from tfop.project.targets import Op

WORKER = Path(__file__).with_name("gpu_worker.py")


def find_cuda(folder: Path) -> Cuda:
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
    toolkit = os.environ.get("CUDA_TOOLKIT_PATH", "")
    settings = Settings(sys.executable, True, toolkit, architecture)
    return Cuda.of_toolkit(PROJECT.sdk, PROJECT.cuda(settings, folder), folder)


def build_for_jax(ops: list[Op], cuda: Cuda, site: Path) -> None:
    """make's own route would ask for TensorFlow."""
    portable, cxx = Portable(PROJECT.root, PROJECT.sdk), toolchain.cxx_command()
    flags = [*toolchain.COMPILE, "-std=c++17", "-iquote", ".", *portable.compile_flags()]
    runtime = [source for part in portable.parts(["jax"]) for source in part.srcs]
    build = partial(run, failure="The build failed:", cwd=PROJECT.root, quiet=True)

    def output(source: Path) -> Path:
        return site / f"{'-'.join(source.parts)}.o"

    commands = [cuda.command(cxx, flags, [], s, output(s)) for op in ops for s in op.cuda_srcs]
    sources = [*(source for op in ops for source in op.srcs), *runtime]
    commands += [[*cxx, *flags, "-c", str(s), "-o", str(output(s))] for s in sources]
    toolchain.in_parallel(partial(build, command) for command in commands)
    for op in ops:
        files = {path: PROJECT.root / path for path in op.package_files(PROJECT.root)}
        files |= files_of(PROJECT.sdk, replace(op, jax=True))
        copy_files({path.relative_to(op.package.parent): files[path] for path in files}, site)
        library = site / op.name / f"python/ops/_{op.name}_jax.so"
        objects = map(output, [*op.srcs, *op.cuda_srcs, *runtime])
        link: Command = [*toolchain.link_command(cxx, library.name), "-o", library, *objects]
        build([*link, *cuda.archives, *cuda.linkopts, *portable.other_link_flags("jax")])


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
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        cuda = Cuda.simulated(PROJECT.sdk) if is_simulated else find_cuda(site / "cuda")
        build_for_jax(ops, cuda, site)
        yield site, simulation_variables(PROJECT.sdk, site / "driver") if is_simulated else {}
