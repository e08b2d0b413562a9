"""Running other programs. Arguments never pass through a shell."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfop.base.errors import UserError

Command = Sequence[str | Path]
# Variables that keep TensorFlow from announcing itself.
QUIET_TENSORFLOW = {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0"}


def run(
    command: Command,
    failure: str,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    quiet: bool = False,
) -> str:
    """Runs a command, and raises `failure` if it fails.

    Args:
      command: The program and its arguments.
      failure: The message, which should say what to do.
      cwd: The folder to run in.
      env: Variables to add to the environment.
      quiet: Whether to return the output, and show it only on failure.
    """
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT if quiet else None,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise UserError(f"cannot run {command[0]}: {error.strerror}.\n{failure}".strip()) from None
    output = result.stdout or ""
    if result.returncode != 0:
        message = f"{failure}\n{output}".strip().removeprefix("error: ")  # Ours adds its own.
        raise UserError(message or f"{command[0]} ended with status {result.returncode}.")
    return output


def run_module(name: str, arguments: Command, failure: str = "") -> str:
    """Runs a module in a new process that imports what this one does, and returns its output."""
    # pip adds the packages of a build's environment to sys.path, and not to its Python. It finds
    # a backend in the project's own folder without sys.path, so the folder of tfop is added.
    code = (
        "import json, runpy, sys; sys.path[:] = json.loads(sys.argv.pop(1)); "
        f"runpy.run_module({name!r}, run_name='__main__')"
    )
    paths = json.dumps([*map(os.path.abspath, sys.path), str(Path(__file__).resolve().parents[2])])
    return run([sys.executable, "-I", "-c", code, paths, *arguments], failure, quiet=True)


def succeeds(command: Command, cwd: Path | None = None) -> bool:
    try:
        run(command, "", cwd=cwd, quiet=True)
    except UserError:
        return False
    return True


def words_of(variable: str, default: str = "") -> list[str]:
    """Splits a variable such as CXXFLAGS, as a shell would."""
    try:
        return shlex.split(os.environ.get(variable) or default)
    except ValueError:
        raise UserError(f"{variable} has an open quote. Close it.") from None


def search_path(*folders: Path) -> dict[str, str]:
    """The variable that lets a Python import from `folders` first."""
    paths = [*map(str, folders), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def without_frames(output: str) -> str:
    """Keeps the exception that ends another program's traceback."""
    _, found, traceback = output.rpartition("Traceback (most recent call last):\n")
    lines = traceback.splitlines()
    start = next((i for i, line in enumerate(lines) if not line.startswith(" ")), 0)
    return "\n".join(lines[start:]) if found else output


def has_module(python: str | Path, module: str) -> bool:
    """Looks for a module without the seconds that importing it may take."""
    check = "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]).origin)"
    return succeeds([python, "-c", check, module])
