"""`new`."""

from __future__ import annotations

from tfop.project import Project
from tfop.scaffold.new import new_op


def run(
    project: Project,
    name: str,
    abi: str | None,
    cuda: bool,
    package: str | None,
    frameworks: list[str],
) -> None:
    new_op(project, name, abi, cuda, package, sorted(set(frameworks)))
