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


def _libraries(
    project: Project, files: Mapping[Path, bytes], recipes: list[Path], *, has_cuda: bool
) -> tuple[list[Target], dict[Path, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        rehearsal = Rehearsal(project, files, Path(scratch), has_cuda=has_cuda)
        targets = [target for each in recipes for target in rehearsal.libraries_of(each)]
        return with_own_libraries(targets), rehearsal.generated_headers()


def rehearse(
    project: Project, files: Mapping[Path, bytes]
) -> tuple[list[Target], dict[Path, bytes]]:
    """Runs the library's code. Returns the libraries, and the headers that it generated."""
    if not (recipes := recipes_among(files)):
        return [], {}
    print(
        f"Learning from {', '.join(map(str, recipes))}, in a copy with no compiler", file=sys.stderr
    )
    targets, headers = _libraries(project, files, recipes, has_cuda=True)
    if any(".cu" in source.suffixes for each in targets for source in each.sources):
        plain, _ = _libraries(project, files, recipes, has_cuda=False)
        by_output = {(each.recipe, each.output): each for each in plain}
        for target in targets:
            if other := by_output.get((target.recipe, target.output)):
                target.add_build_without_cuda(other)
    return targets, headers


def setup_arguments(project: Project, files: Mapping[Path, bytes]) -> dict[str, object] | None:
    """Runs the library's setup.py. A value that holds STAND_INS_VERSION came from TensorFlow."""
    with tempfile.TemporaryDirectory() as scratch:
        return Rehearsal(project, files, Path(scratch), has_cuda=False).setup_arguments()
