"""`make clean`."""

from __future__ import annotations

from tfop.build import building
from tfop.project import Project


def run(project: Project) -> None:
    building.clean(project)
    print("Removed what make built. Wheels stay in artifacts/, and `bazel clean` does the rest.")
