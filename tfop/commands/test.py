"""`make NAME_test`, and with no op, a project's `make test`."""

from __future__ import annotations

import subprocess

from tfop.base import process
from tfop.base.errors import UserError
from tfop.build import op_tests
from tfop.commands import configure, demo, other_tensorflow
from tfop.environments import bazel
from tfop.project import Project
from tfop.project.ops import Workspace

_BAZEL_FOUND_NO_TEST = 4
_PYTEST_FOUND_NO_TEST = 5


def _run_tests(project: Project, command: list[str], found_none: int) -> bool:
    """Says whether there were any."""
    if (status := subprocess.run(command, cwd=project.root).returncode) not in (0, found_none):
        raise UserError("A test failed, as shown above.")
    return status == 0


def _run_the_rest(project: Project, program: str, is_ported: bool) -> bool:
    """The wheel, and the tests that Bazel does not know. Says whether there are such."""
    failure = "Bazel cannot build the wheel's files, as shown above."
    process.run([program, "build", "//:build_pip_pkg"], failure, cwd=project.root)
    demo.run(project)
    # A project that was there before its ops has its own way to run its tests. In a ported one,
    # those are the ops' tests.
    if is_ported or ((project.root / "tests").is_dir() and not project.config.build_backend):
        pytest = [str(project.venv / "bin/python"), "-m", "pytest"]
        return _run_tests(project, pytest, _PYTEST_FOUND_NO_TEST)
    return False


def _run_all(project: Project, config: str | None) -> None:
    configure.run(project, keep=True)
    program, ops = bazel.program(project), Workspace(project.root).outlines()
    options = [f"--config={config}"] if config else []
    found = _run_tests(project, [program, "test", *options, "//..."], _BAZEL_FOUND_NO_TEST)
    if not config:
        found |= _run_the_rest(project, program, any(each.own_library for each in ops))
    if ops and not found:
        raise UserError(f"There is no test to run. Write one in {ops[0].test_of(ops[0].name)}.")


def run(
    project: Project, op: str | None, tensorflow: str | None, python: str | None, config: str | None
) -> None:
    if tensorflow is not None:
        if config:
            raise UserError("--config goes with the project's own TensorFlow. Leave one out.")
        other_tensorflow.run(project, op, tensorflow, python or "3.12")
    elif python is not None:
        raise UserError("--python goes with --tensorflow. Add that, or set PYTHON_BIN_PATH.")
    elif op is not None:
        op_tests.run_test(project, op, config)
    else:
        _run_all(project, config)
