"""`run`: starts a program in which tfop.load builds with a sanitizer, or for a debugger."""

from __future__ import annotations

import os
import shutil

from tfop.base.errors import UserError
from tfop.build import debugging
from tfop.project import Project


def run(project: Project, config: str, program: str, arguments: list[str]) -> None:
    if not shutil.which(program):
        raise UserError(f"There is no program {program}. For a script, use `python {program}`.")
    variables = debugging.variables_of(project.sdk, config)
    os.execvpe(program, [program, *arguments], {**os.environ, **variables})
