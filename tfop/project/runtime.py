"""The Python files that load an op's libraries, which each build copies into the op's package."""

from __future__ import annotations

import runpy
from pathlib import Path
from typing import Any

from tfop.project.packages import (
    LOADER_PARTS,
    LOADERS,
    OTHER_LOADERS,
    loader_beside,
)
from tfop.project.packages import TENSORFLOW_LOADER as _TENSORFLOW_LOADER
from tfop.project.sdk import HOME
from tfop.project.targets import Op

TENSORFLOW_LOADER = HOME / "tf/private/tensorflow_loader.py"


def import_tensorflow() -> Any:
    """In this process. Its ImportError names the package at fault and the command that mends it."""
    return runpy.run_path(str(TENSORFLOW_LOADER))["import_tensorflow"]()


def files_beside(sdk: Path, library: Path) -> dict[Path, Path]:
    """Maps each file that a library in the author's own layout needs to its source."""
    return {loader_beside(library): sdk / "tf/private/op_loader.py"}


def files_of(sdk: Path, op: Op) -> dict[Path, Path]:
    """Maps the path in the project of each file that the op needs to its source."""
    files = {op.loader: sdk / "tf/private/op_loader.py"}
    if not op.own_library:
        files[op.package / _TENSORFLOW_LOADER] = sdk / "tf/private/tensorflow_loader.py"
    for part in (part for kind in op.other_libraries for part in LOADER_PARTS[kind]):
        files[op.package / OTHER_LOADERS[part]] = sdk / f"tf/private/{part}_loader.py"
    return files


def remove_from(folder: Path) -> None:
    """Removes what builds in place have left in an op's folder."""
    for loader in LOADERS:
        (folder / loader).unlink(missing_ok=True)


def remove_beside(library: Path) -> None:
    loader_beside(library).unlink(missing_ok=True)
