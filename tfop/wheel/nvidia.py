"""NVIDIA's libraries, which are too large to bundle. An op shares the framework's copies."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

# With CUDA 12, each lies in nvidia/NAME/lib, from the package nvidia-NAME-cu12.
_NAMES = {
    "libcublas.so.12": "cublas",
    "libcublasLt.so.12": "cublas",
    "libcudart.so.12": "cuda_runtime",
    "libcudnn.so.8": "cudnn",
    "libcudnn.so.9": "cudnn",
    "libcufft.so.11": "cufft",
    "libcurand.so.10": "curand",
    "libcusolver.so.11": "cusolver",
    "libcusparse.so.12": "cusparse",
    "libnccl.so.2": "nccl",
    "libnvJitLink.so.12": "nvjitlink",
    "libnvrtc.so.12": "cuda_nvrtc",
}
# The driver, and any other version of those, must come from the system.
NEVER_BUNDLED = sorted({"libcuda.so*", *(f"{each.partition('.')[0]}.so*" for each in _NAMES)})


def _names(needed: Iterable[str]) -> list[str]:
    return sorted({_NAMES[each] for each in needed if each in _NAMES})


def requirements(needed: Iterable[str]) -> list[str]:
    """They name no version, so that the framework's choice holds."""
    return [f"nvidia-{name.replace('_', '-')}-cu12" for name in _names(needed)]


def search_path(library: Path, needed: Iterable[str]) -> str:
    """`library` is its path in the wheel."""
    folders = (os.path.relpath(f"nvidia/{name}/lib", library.parent) for name in _names(needed))
    return ":".join(f"$ORIGIN/{folder}" for folder in folders)
