"""What to build against: chosen by environment variables, and saved for Bazel."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import replacing
from tfop.base.process import has_module

VARIABLES = (
    "PYTHON_BIN_PATH",
    "TF_NEED_CUDA",
    "CUDA_TOOLKIT_PATH",
    "TF_CUDA_COMPUTE_CAPABILITIES",
)
_YES = {"1", "true", "yes", "y", "on"}
_NO = {"0", "false", "no", "n", "off"}


@dataclass(frozen=True)
class Settings:
    python: str
    cuda: bool = False
    cuda_toolkit: str = ""
    compute_capabilities: str = ""

    def variables(self) -> dict[str, str]:
        values = (self.python, str(int(self.cuda)), self.cuda_toolkit, self.compute_capabilities)
        return dict(zip(VARIABLES, values, strict=True))


def _saved_variables(bazelrc: Path | None) -> dict[str, str]:
    if not (bazelrc and bazelrc.exists()):
        return {}
    try:
        words = shlex.split(bazelrc.read_text(), comments=True)
    except ValueError as error:
        raise UserError(f"{bazelrc} is damaged ({error}). Run ./configure.sh again.") from None
    options = [word.removeprefix("--repo_env=") for word in words if word.startswith("--repo_env=")]
    return {name: value for name, _, value in (option.partition("=") for option in options)}


def find_program(name: str) -> str | None:
    found = shutil.which(os.path.expanduser(name))
    return found and os.path.abspath(found)


def _find_python(named: str, fallback: Callable[[], Path]) -> str:
    if named:
        if python := find_program(named):
            return python
        raise UserError(
            f"PYTHON_BIN_PATH is {named}, which is not a program. Run ./configure.sh with it set "
            "to a Python that has TensorFlow, such as ENVIRONMENT/bin/python, or with it unset."
        )
    for python in map(shutil.which, ("python", "python3")):
        if python and has_module(python, "tensorflow"):
            return python
    return str(fallback())


def choose_settings(saved: Path | None, python: str | Callable[[], Path]) -> Settings:
    """Reads the environment.

    Args:
      saved: The configured file, if a variable that is not set is to keep its value from there.
      python: The Python to use, whatever is set. Or a function that makes one with
        TensorFlow, for when none is named or active.
    """
    values = _saved_variables(saved)
    values |= {name: value for name in VARIABLES if (value := os.environ.get(name))}
    named, need_cuda, toolkit, capabilities = (values.get(name, "") for name in VARIABLES)
    if need_cuda and need_cuda.lower() not in _YES | _NO:
        raise UserError(f"TF_NEED_CUDA is {need_cuda!r}. Set it to 1 for CUDA, or to 0.")
    return Settings(
        python=python if isinstance(python, str) else _find_python(named, python),
        cuda=need_cuda.lower() in _YES,
        cuda_toolkit=toolkit and os.path.abspath(os.path.expanduser(toolkit)),
        compute_capabilities=" ".join(capabilities.split()),
    )


def save(bazelrc: Path, settings: Settings, options: Iterable[tuple[str, str]]) -> None:
    """Writes the file that .bazelrc imports, with more (command, option) pairs at its end."""
    pairs = [("common", f"--repo_env={n}={v}") for n, v in settings.variables().items() if v]
    lines = ["# Written by ./configure.sh. Put your own options in user.bazelrc."]
    for command, option in [*pairs, *options]:
        if "\n" in option:
            raise UserError(f"Bazel cannot take a line break, as in {option!r}. Use another path.")
        # Bazel reads a backslash as an escape even inside single quotes.
        quoted = '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'
        lines.append(f"{command} {option if shlex.quote(option) == option else quoted}")
    with replacing(bazelrc) as partial:
        partial.write_text("\n".join(lines) + "\n")
