"""Runs the probes of the installed TensorFlow and CUDA through the cache."""

from __future__ import annotations

import os
import shutil
import sys
from functools import partial
from pathlib import Path

from tfop.base.process import run
from tfop.build.cache import Cache
from tfop.build.cuda import Cuda
from tfop.build.inputs import Inputs
from tfop.build.sdk import Sdk
from tfop.environments.cuda import provide as provide_cuda
from tfop.project import Project, probes
from tfop.project.settings import Settings
from tfop.project.supported import PORTABLE
from tfop.project.toolkits import CudaToolkit, TensorFlow

# A package that is installed later may come earlier on the path than the one that a probe found.
_PRINT_PLACES = """
import glob, importlib.util, sys
print(ascii(getattr(importlib.util.find_spec("tensorflow"), "origin", None)))
for folder in sys.path:
    for nvcc in glob.glob(glob.escape(folder) + "/nvidia/*/bin/nvcc"):
        print(ascii(nvcc))
"""


def _recipe(sdk: Sdk, settings: Settings) -> list[str]:
    places = run([settings.python, "-c", _PRINT_PLACES], "", cwd=sdk.home, quiet=True)
    return [sdk.digest, settings.python, places]


def tensorflow(project: Project, settings: Settings, abi: str, cache: Cache) -> TensorFlow:
    sdk = Sdk(project.sdk, cache.working_folder)

    def probe(folder: Path) -> Inputs:
        found = project.tensorflow(settings, folder / "tf", abi)
        watched = [file for file in found.watch if not file.startswith(sdk.prefixes)]
        return Inputs([*watched, *found.libraries])

    return TensorFlow.read(cache.folder([_recipe(sdk, settings), abi], probe) / "tf")


def any_tensorflow(cache: Cache) -> TensorFlow:
    """A portable op builds without TensorFlow. Its loader then finds a name that is taken."""

    def describe(folder: Path) -> None:
        probes.without_tensorflow(sys.executable, folder)

    return TensorFlow.read(cache.folder([sys.executable, PORTABLE], describe))


def cuda_folder(project: Project, settings: Settings, cache: Cache) -> Path:
    """Returns the folder that `CudaToolkit.read` takes. It installs nothing unless CUDA is on."""

    def probe(folder: Path) -> Inputs:
        find = partial(provide_cuda, project) if settings.cuda else project.cuda
        watched = find(settings, folder / "cuda").watch
        return Inputs([file for file in watched if not file.startswith(sdk.prefixes)])

    sdk = Sdk(project.sdk, cache.working_folder)
    programs = (shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc", shutil.which("c++") or "")
    recipe = [_recipe(sdk, settings), settings.variables(), *map(os.path.realpath, programs)]
    return cache.folder(recipe, probe) / "cuda"


def _unconfigured(architectures: str, cuda: bool) -> Settings:
    toolkit = os.environ.get("CUDA_TOOLKIT_PATH", "")
    return Settings(sys.executable, cuda, toolkit, compute_capabilities=architectures)


def cuda_for(project: Project, architectures: str, cache: Cache) -> Cuda:
    """Provides the toolkit for a build that has no configured settings."""
    folder = cuda_folder(project, _unconfigured(architectures, cuda=True), cache)
    return Cuda.of_toolkit(project.sdk, CudaToolkit.read(folder), folder)


def simulated_cuda(
    project: Project, sdk: Path, cache: Cache, settings: Settings | None = None
) -> Cuda:
    """If an nvcc that fits is at hand, it checks each source too."""
    settings = settings or _unconfigured("", cuda=os.environ.get("TF_NEED_CUDA") == "1")
    return Cuda.simulated(sdk, CudaToolkit.read(cuda_folder(project, settings, cache)))
