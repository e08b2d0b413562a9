"""Chooses the Python and the examination that suit a path, and prints the report."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import has_module
from tfop.doctor import environments, lite, toolchain
from tfop.doctor.report import Refusal, Report
from tfop.project import Project, sdk
from tfop.project.settings import find_program


def _no_tensorflow(project: Project) -> Path:
    if has_module(project.venv / "bin/python", "tensorflow"):
        return project.venv / "bin/python"
    raise UserError("No Python with TensorFlow was found. Run `make setup`, or pass --python.")


def _named(python: str) -> str:
    if found := find_program(python):
        return found
    raise UserError(f"--python is {python}, which is not a program. Name ENV/bin/python.")


def _target_python(project: Project, named: str | None, prefer_running: bool) -> str:
    if named is not None:
        return _named(named)
    prefer_running &= not os.environ.get("PYTHON_BIN_PATH")
    if prefer_running and has_module(sys.executable, "tensorflow"):
        return sys.executable
    return project.settings(keep_saved=True, python=lambda: _no_tensorflow(project)).python


def _restart_with_tools(project: Project, python: str) -> None:
    """The user's own environment may lack pyelftools, and must not be changed."""
    tools = project.venv / "bin/python"
    if not all(map(importlib.util.find_spec, ("elftools", "packaging"))) and all(
        has_module(tools, module) for module in ("elftools", "packaging")
    ):
        command = [str(tools), str(sdk.PACKAGE / "__main__.py"), "doctor", f"--python={python}"]
        os.execv(tools, [*command, *sys.argv[sys.argv.index("doctor") + 1 :]])


def doctor(
    project: Project,
    path: Path | None,
    python: str | None,
    read_only: bool,
    imports: list[str],
    as_json: bool,
) -> int:
    """Prints the report, and returns the exit status."""
    report = Report(path=str(path) if path else None)
    try:
        if path is None:
            toolchain.examine(
                project, _target_python(project, python, prefer_running=False), report
            )
        elif lite.is_model(path):  # It needs no TensorFlow.
            lite.examine_model(project, path, _named(python) if python else sys.executable, report)
        else:
            # A folder's own Python is code from that folder.
            if not (python is not None or read_only or os.environ.get("PYTHON_BIN_PATH")):
                python = str(environments.python_of(path) or "") or None
            python = _target_python(project, python, prefer_running=True)
            _restart_with_tools(project, python)
            from tfop.doctor.subjects import examine

            examine(path, python, read_only, imports, report)
    except Refusal as refusal:
        report.problems.append(refusal.problem)
    except UserError as error:
        report.problems.append(toolchain.problem(error))
    except OSError as error:
        report.add("unreadable", f"{error.filename or path}: {error.strerror}.", "Check the path.")
    if path is None:
        toolchain.examine_programs(project, report)
    print(report.as_json() if as_json else report.as_text())
    return int(not report.ok)
