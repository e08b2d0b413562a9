"""The command line. A command's module is imported when it runs, which keeps the start quick."""

from __future__ import annotations

import importlib
import io
import os
import sys
from pathlib import Path

from tfop.arguments import parser
from tfop.base import system
from tfop.base.changes import undo_killed_change
from tfop.base.errors import UserError, exit_status
from tfop.project import LAUNCHER, Project, given_variables, pin, sdk

_FOR_ANY_TOOL = ("create", "upgrade", "doctor", "bundle", "port", "run")
_FOR_ANY_SYSTEM = ("create", "new", "upgrade", "build", "wheel", "clean")


def _is_the_projects_tool(project: Project) -> bool:
    if not project.exists:
        return True
    if project.holds_tool:
        return project.root == sdk.HOME
    if any(sdk.PACKAGE.is_relative_to((project.state / n).resolve()) for n in ("tool", "sdk")):
        return True
    # Once the pinned one is installed, it alone writes the SDK.
    is_installed = (project.state / "tool/pin").exists()
    return not is_installed and pin.of_running_tool() == pin.pinned(
        project.config.build_requirements
    )


def _hand_over(project: Project) -> None:
    """A project is built by the tool that it pins, whichever one was started."""
    if not system.IS_LINUX:
        raise UserError(
            f"{project.root} has another tfop than this one. Install the one that its "
            "pyproject.toml pins, or run `tfop upgrade`."
        )
    os.execvp("sh", ["sh", str(project.root / LAUNCHER), *sys.argv[1:]])


def _run(command: str, **options: object) -> None:
    if not system.IS_LINUX and command not in _FOR_ANY_SYSTEM:
        raise UserError(
            f"`tfop {command}` needs Linux, as in a container or WSL 2. On {system.NAME}, use "
            f"`pip install .`, tfop.load, or one of: {', '.join(_FOR_ANY_SYSTEM)}."
        )
    # The scripts that start the tool name their project. No child process is to see that.
    named = os.environ.pop("TFOP_PROJECT", None)
    start = Path(named or ".").resolve()
    undo_killed_change(start)
    project = Project.around(start)
    if command not in _FOR_ANY_TOOL:
        if not _is_the_projects_tool(project):
            _hand_over(project)
        given_variables.check(project.root, command)
        project = project.with_sdk()
    importlib.import_module(f"tfop.commands.{command.replace('-', '_')}").run(project, **options)


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Our lines then keep their order.
    options = vars(parser().parse_args())
    return exit_status(lambda: _run(**options))
