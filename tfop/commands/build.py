"""`make NAME_op` and `make NAME_gpu_only`."""

from __future__ import annotations

from tfop.build import building
from tfop.project import Project


def run(project: Project, op: str, gpu_only: bool) -> None:
    (building.compile_cuda if gpu_only else building.build_in_place)(project, op)
