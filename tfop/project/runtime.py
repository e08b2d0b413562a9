"""The runtime: the Python files that load an op's libraries, which each build copies."""

from __future__ import annotations

import importlib
import runpy
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfop.project.sdk import HOME

if TYPE_CHECKING:
    from tfop.project.targets import Op

_SOURCES = "tf/runtime"
_FILES = runpy.run_path(str(HOME / _SOURCES / "files.bzl"))
# This file stands alone, so another Python can run it by its path and call `import_tensorflow`.
TENSORFLOW_LOADER = HOME / _SOURCES / "_runtime/for_tensorflow/diagnosis.py"


def module(name: str) -> Any:
    """Imports a module of the tool's own copy of the runtime, such as "records"."""
    return importlib.import_module(f"tfop.runtime.{name}")


def import_tensorflow() -> Any:
    """Its ImportError names the package at fault and the command that mends it."""
    return module("for_tensorflow").import_tensorflow()


def has_copy_for(framework: str, folder: Path) -> bool:
    """Says whether a build in place has given an op's folder the part for that framework."""
    return bool((folder / "python/ops" / _FILES["PARTS"][framework][0]).exists())


def is_copy(path: Path) -> bool:
    """Says whether the path belongs to a copy of the runtime, and so is none of the author's."""
    return any(each.match(copy) for each in (path, *path.parents) for copy in _FILES["COPIES"])


def files_beside(sdk: Path, library: Path) -> dict[Path, Path]:
    """Maps each file that a library in the author's own layout needs to its source."""
    sources = _FILES["BESIDE_A_LIBRARY"].items()
    return {Path(f"{library}{end}"): sdk / _SOURCES / file for end, file in sources}


def files_of(sdk: Path, op: Op) -> dict[Path, Path]:
    """Maps the path in the project of each file that the op needs to its source."""
    if op.own_library:
        return files_beside(sdk, op.library)
    parts = ["tensorflow", *op.other_libraries, *(["portable"] if op.functions else [])]
    files = (file for part in parts for file in _FILES["PARTS"][part])
    return {op.package / "python/ops" / file: sdk / _SOURCES / file for file in files}


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_from(folder: Path) -> None:
    """Removes what builds in place have left in an op's folder."""
    for copy in _FILES["COPIES"]:
        if copy.startswith("python/ops/"):
            for path in folder.glob(copy):
                _remove(path)


def remove_beside(library: Path) -> None:
    for end in (".py", ".runtime"):
        _remove(Path(f"{library}{end}"))
