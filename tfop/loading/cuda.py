"""The CUDA that tfop.load builds with."""

from __future__ import annotations

import os
import sys

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.build.cuda import SIMULATED_GPU, Cuda
from tfop.loading.cache import Cache, digest
from tfop.project import probes, runtime, sdk
from tfop.project.settings import Settings

# Any nvcc has it. With no GPU the kernels cannot run, so one architecture is enough.
_WITHOUT_A_GPU = "7.5"


def _architectures_here() -> str:
    tf = runtime.import_tensorflow()
    gpus = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    found = {"sm_{}{}".format(*gpu["compute_capability"]) for gpu in gpus}
    return ",".join(sorted(found)) or _WITHOUT_A_GPU


def find_cuda(cache: Cache, config: str | None) -> Cuda:
    if not system.IS_LINUX:
        raise UserError(f"CUDA needs Linux, and this is {system.NAME}. Leave out the CUDA sources.")
    if config == SIMULATED_GPU:
        return Cuda.simulated(sdk.HOME)
    architectures = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES") or _architectures_here()
    toolkit = os.environ.get("CUDA_TOOLKIT_PATH", "")
    settings = Settings(sys.executable, True, toolkit, architectures)
    probed = cache.root / "cuda" / digest(os.fsencode(f"{settings}:{sdk.HOME}"))
    with locked(probed.with_suffix(".lock")):
        return Cuda.of_toolkit(sdk.HOME, probes.probe_cuda(sdk.HOME, settings, probed), probed)
