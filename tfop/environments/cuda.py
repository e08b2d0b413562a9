"""A CUDA toolkit that fits TensorFlow, and a compiler that it takes. conda-forge fills the gaps."""

from __future__ import annotations

import platform
from pathlib import Path

from tfop.base.errors import UserError
from tfop.environments import compilers
from tfop.project import Project
from tfop.project.settings import Settings
from tfop.project.toolkits import CudaToolkit


def provide(project: Project, settings: Settings, folder: Path) -> CudaToolkit:
    """Lays out `folder` as the probe does."""
    found, options = project.cuda(settings, folder), []
    if found.lacks == "toolkit":
        name = f"cuda-{found.wanted_major}"
        if name not in compilers.PACKAGES:
            raise UserError(
                f"This TensorFlow uses CUDA {found.wanted_major}, which tfop cannot install. "
                "Install it, and set CUDA_TOOLKIT_PATH to its top folder."
            )
        options.append(f"--nvcc={compilers.install(project, name) / 'bin/nvcc'}")
        found = project.cuda(settings, folder, *options)
    if found.lacks == "compiler":
        programs = compilers.programs(compilers.install(project, "manylinux"), platform.machine())
        found = project.cuda(settings, folder, *options, f"--spare-compiler={programs['gcc']}")
    return found
