"""`make setup`."""

from __future__ import annotations

from tfop.environments.workspace import set_up
from tfop.project import Project


def run(project: Project) -> None:
    set_up(project)
