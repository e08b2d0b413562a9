"""Builds the packages of ops that the command tests, with nvcc and g++ alone."""

from __future__ import annotations

import os
import re
import sys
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
from tfop.project.ops import Workspace
from tfop.project.targets import Op

WORKER = "benchmarks.gpu.worker"
_EXAMPLES = ("portable_time_two", "segmentation_ops", "rms_norm")
_OF_FEATURES = ("gpu_ops.cu.cc", "gpu_library_ops.cu.cc", "gpu_faults.cu.cc")
_ON_GPU = Op(
    "on_gpu",
    Path("on_gpu"),
    [Path("tests/data/gpu_less_op.cc")],
    cuda_srcs=[
        *(Path("tests/data", each) for each in _OF_FEATURES),
        Path("benchmarks/gpu/add.cu.cc"),
    ],
    abi="portable",
)
_INIT = """import sys
if "torch" in sys.modules:
    from .python.ops import _{name}_ops_functions as ops
else:
    from .python.ops.{0} import {1}
    ops = {1}({name!r})
"""


def find_cuda(framework: str, cache: Cache) -> Cuda:
    asking = [sys.executable, "-m", WORKER, framework, "--architecture"]
    try:
        answer = run(asking, "", cwd=PROJECT.root, quiet=True)
    except UserError as error:
        # JAX prints a traceback for each plugin that it cannot start.
        reasons = re.findall(r"(?m)^\w+Error: (.*)", str(error))
        raise UserError(
            f"{framework} sees no GPU. With no NVIDIA GPU, add --simulated. With one, check that "
            f"nvidia-smi lists it, and that {framework} is installed with CUDA. It says:"
            + "".join(f"\n  {reason}" for reason in reasons)
        ) from None
    return installed.cuda_for(PROJECT, re.findall(r"(?m)^sm_\d+$", answer)[-1], cache)


def build(frameworks: list[str], cuda: Cuda, cache: Cache, site: Path) -> dict[str, str]:
    """Returns the variables for a program that imports them. Some gain the attribute `ops`."""
    workspace = Workspace(PROJECT.root, cuda=True)
    builder = Builder(PROJECT, cache, installed.any_tensorflow(cache), cuda=cuda)
    for op in (*map(workspace.find, _EXAMPLES), _ON_GPU):
        op = replace(op, jax="jax" in frameworks, torch="torch" in frameworks, lite=False)
        files = {path: PROJECT.root / path for path in op.package_files(PROJECT.root)}
        files |= builder.package_files([op])
        copy_files({path.relative_to(op.package.parent): files[path] for path in files}, site)
    loader = ("_jax_loader", "load_jax_ops") if "jax" in frameworks else ("_op_loader", "load_ops")
    for name in ("portable_time_two", "on_gpu"):
        (site / name / "__init__.py").write_text(_INIT.format(*loader, name=name))
    return {"PYTHONPATH": os.pathsep.join([str(site), str(PROJECT.root), *sys.path])}
