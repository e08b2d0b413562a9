"""Whether the tools for a build are ready. It installs and saves nothing."""

from __future__ import annotations

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.build.toolchain import cxx_command
from tfop.doctor.report import Problem, Report
from tfop.environments import bazel
from tfop.project import Project
from tfop.project.probes import summary

_CPP17 = "#include <optional>\nstd::optional<int> value;\n"


def problem(error: UserError) -> Problem:
    """The tooling's errors give the cause first, and then the fix."""
    cause, _, fix = str(error).replace(".\n", ". ", 1).partition(". ")
    return Problem(
        "toolchain", f"{cause}." if fix else cause, fix or "See docs/how-to/troubleshooting.md."
    )


def examine_tensorflow(project: Project, python: str, report: Report) -> None:
    settings = project.settings(keep_saved=True, python=python)
    with tempfile.TemporaryDirectory() as scratch:
        tensorflow = project.tensorflow(settings, Path(scratch, "tf"))
        report.tensorflow = tensorflow.identity.version
        cuda = None
        try:
            cuda = project.cuda(settings, Path(scratch, "cuda")) if settings.cuda else None
        except UserError as error:
            report.problems.append(problem(error))
    for line in summary(tensorflow, cuda).splitlines():
        name, value = line.split(maxsplit=1)
        if name == "warning:":
            report.notes.append(value)
        elif name != "CUDA" or bool(cuda) == settings.cuda:
            report.toolchain[name] = value


def _compiler() -> str:
    command = cxx_command()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "op.cc").write_text(_CPP17)
        run(
            [*command, "-std=c++17", "-fPIC", "-shared", "op.cc", "-o", "op.so"],
            f"{shlex.join(command)} cannot build a C++17 library. Install g++, or set CXX.",
            cwd=Path(scratch),
            quiet=True,
        )
    return run([*command, "--version"], "", quiet=True).partition("\n")[0]


def _bazel(project: Project) -> str:
    search_path = os.pathsep.join([*os.get_exec_path(), str(project.venv / "bin")])
    program = shutil.which("bazel", path=search_path)
    if not program:
        return "none; `make setup` installs it, and `make pip_pkg` needs none"
    if objection := bazel.version_objection(project, program):
        raise UserError(
            f"{program} cannot build this workspace: {objection}. Run `make setup`, then "
            f"`{project.activation}`."
        )
    version = run([program, "--version"], "", cwd=project.root, quiet=True).strip().splitlines()[-1]
    state = "" if project.bazelrc.exists() else "; run ./configure.sh before you use it"
    return f"{version.removeprefix('bazel ')}, {program}{state}"


def _strip() -> str:
    if program := shutil.which(os.environ.get("STRIP", "strip")):
        return program
    raise UserError("There is no strip, which the wheel needs. Install binutils, or set STRIP.")


def examine_programs(project: Project, report: Report) -> None:
    programs = {"Compiler": _compiler, "Bazel": lambda: _bazel(project), "strip": _strip}
    for name, describe in programs.items():
        try:
            report.toolchain[name] = describe()
        except UserError as error:
            report.problems.append(problem(error))
