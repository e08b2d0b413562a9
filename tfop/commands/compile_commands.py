"""`compile-commands`."""

from __future__ import annotations

from tfop.build.editor import write_compile_commands
from tfop.project import Project


def run(project: Project) -> None:
    write_compile_commands(project)
