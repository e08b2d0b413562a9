"""`init`."""

from __future__ import annotations

from tfop.project import Project
from tfop.scaffold.init import init


def run(
    project: Project, name: str, namespace: str | None, tool: str | None, keep_examples: bool
) -> None:
    init(project, name, namespace, tool, keep_examples)
