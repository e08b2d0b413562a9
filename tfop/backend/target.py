"""Finds the environment that is being installed into.

Build isolation hides it, and no standard tells a backend where it is. But the installer is this
process's parent, and /proc has its command line and its variables.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

# pip isolates a build through these.
_ISOLATING = ("PYTHONPATH", "PYTHONNOUSERSITE")


def _installer() -> Path:
    return Path(f"/proc/{os.getppid()}")


def _words(name: str) -> list[str]:
    return os.fsdecode((_installer() / name).read_bytes()).split("\0")[:-1]


def _installers_variables() -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in _words("environ"))}


def _set(variables: Mapping[str, str]) -> None:
    for name in _ISOLATING:
        os.environ.pop(name, None)
        if name in variables:
            os.environ[name] = variables[name]


@contextmanager
def without_isolation() -> Iterator[None]:
    """Lets child processes see what the installer sees."""
    isolated = dict(os.environ)
    _set(_installers_variables())
    try:
        yield
    finally:
        _set(isolated)


def _ask_uv(uv: Path, arguments: list[str], variables: dict[str, str]) -> str:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--python", "-p", default=variables.get("UV_PYTHON"))
    parser.add_argument("--system", action="store_true")
    options, _ = parser.parse_known_args(arguments)
    command = [str(uv), "python", "find", "--no-python-downloads"]
    if "pip" in arguments:
        command.append("--no-project")
    if options.system:
        command.append("--system")
    if options.python:
        command.append(options.python)
    answer = subprocess.run(
        command,
        cwd=(_installer() / "cwd").resolve(),
        env=variables,
        capture_output=True,
    )
    found = os.fsdecode(answer.stdout).strip()
    return os.path.join((_installer() / "cwd").resolve(), found or sys.executable)


def find_python() -> str:
    program, (name, *arguments) = (_installer() / "exe").resolve(), _words("cmdline")
    variables = _installers_variables()
    if program.name == "uv":
        return _ask_uv(program, arguments, variables)
    if program.name.startswith("python"):
        # `program` has lost the virtual environment, which only the name as typed keeps.
        if "/" in name:
            name = os.path.join((_installer() / "cwd").resolve(), name)
        return shutil.which(name, path=variables.get("PATH")) or sys.executable
    return sys.executable
