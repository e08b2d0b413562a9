"""`debug`, and `make NAME_debug`."""

from __future__ import annotations

from tfop.build import gdb
from tfop.project import Project


def run(project: Project, op: str, tests: list[str]) -> None:
    gdb.debug(project, op, tests)
