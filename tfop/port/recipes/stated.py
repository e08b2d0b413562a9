"""Collects the libraries that a library's scripts, Makefiles, CMake files and setup.py state."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tfop.port.recipes.rehearsal import Rehearsal, is_recipe
from tfop.port.recipes.targets import Target, with_own_libraries
from tfop.project import Project

STAND_INS_VERSION = "2.15.99"  # stand_ins/python.py gives it as TensorFlow's.


def recipes_among(files: Mapping[Path, bytes]) -> list[Path]:
    """CMake's come first, as a setup.py may need what those build."""
    found = [path for path, content in files.items() if is_recipe(path, content)]
    tops = {path.parent for path in found if path.name == "CMakeLists.txt"}
    found.sort(key=lambda path: (path.name != "CMakeLists.txt", len(path.parts), path))
    return [p for p in found if p.name != "CMakeLists.txt" or tops.isdisjoint(p.parents[1:])]


def rehearse(
    project: Project, files: Mapping[Path, bytes]
) -> tuple[list[Target], dict[Path, bytes]]:
    """Runs the library's code. Returns the libraries, and the headers that it generated."""
    if not (recipes := recipes_among(files)):
        return [], {}
    targets = []
    with tempfile.TemporaryDirectory() as scratch:
        rehearsal = Rehearsal(project, files, Path(scratch))
        for recipe in recipes:
            print(f"Learning from {recipe}, in a copy with no compiler", file=sys.stderr)
            targets += rehearsal.libraries_of(recipe)
        return with_own_libraries(targets), rehearsal.generated_headers()


def setup_arguments(project: Project, files: Mapping[Path, bytes]) -> dict[str, object] | None:
    """Runs the library's setup.py. A value that holds STAND_INS_VERSION came from TensorFlow."""
    with tempfile.TemporaryDirectory() as scratch:
        return Rehearsal(project, files, Path(scratch)).setup_arguments()
