"""Chooses the Python and the examination that suit a path."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import has_module
from tfop.doctor import environments, graphs, keras_files, keras_models, lite, packages, toolchain
from tfop.doctor.libraries import LibraryExaminer
from tfop.doctor.report import Refusal, Report
from tfop.doctor.target_python import TargetPython
from tfop.project import Project
from tfop.project.settings import find_program


def _python_of_project(project: Project) -> str:
    def of_venv() -> Path:
        if has_module(project.venv / "bin/python", "tensorflow"):
            return project.venv / "bin/python"
        raise UserError("No Python with TensorFlow was found. Run `make setup`, or pass --python.")

    return project.settings(keep_saved=True, python=of_venv).python


def _named_python(name: str) -> str:
    if found := find_program(name):
        return found
    raise UserError(f"--python is {name}, which is not a program. Name ENV/bin/python.")


def python_for(project: Project, path: Path, named: str | None, read_only: bool = False) -> str:
    if named is not None:
        return _named_python(named)
    if lite.is_model(path):  # It needs no TensorFlow.
        return sys.executable
    if not os.environ.get("PYTHON_BIN_PATH"):
        # A folder's own Python is code from that folder.
        if not read_only and (own := environments.python_of(path)):
            return str(own)
        if has_module(sys.executable, "tensorflow"):
            return sys.executable
    return _python_of_project(project)


@contextmanager
def _errors_as_problems(report: Report) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        report.problems.append(refusal.problem)
    except UserError as error:
        report.problems.append(toolchain.problem(error))
    except OSError as error:
        message = f"{error.filename or report.path}: {error.strerror}."
        report.add("unreadable", message, "Check the path.")


def examine_toolchain(project: Project, python: str | None) -> Report:
    report = Report(path=None)
    with _errors_as_problems(report):
        chosen = _python_of_project(project) if python is None else _named_python(python)
        toolchain.examine_tensorflow(project, chosen, report)
    toolchain.examine_programs(project, report)
    return report


def examine_path(
    project: Project, path: Path, python: str | None, *, read_only: bool, imports: Sequence[str]
) -> Report:
    report = Report(path=str(path))
    with _errors_as_problems(report):
        if read_only and imports:
            raise UserError("--import runs code, and --read-only forbids that. Leave one out.")
        chosen = python_for(project, path, python, read_only)
        with closing(TargetPython(chosen, imports)) as target:
            report = examine_with(target, project, path, read_only=read_only)
    return report


def examine_with(python: TargetPython, project: Project, path: Path, *, read_only: bool) -> Report:
    report = Report(path=str(path))
    with _errors_as_problems(report):
        path = Path(os.path.abspath(path))
        if lite.is_model(path):
            lite.examine_model(project, path, python, report)
        elif graph := graphs.graph_file(path):
            graphs.examine_graph(graph, python, report)
        elif keras_files.is_model(path):
            keras_models.examine_model(path, python, report)
        else:
            packages.examine(path, LibraryExaminer(python, report, read_only=read_only))
    return report
