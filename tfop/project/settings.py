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
# ./configure.sh saves these too when it has only found them, and then looks for them each time.
_SEARCHED_FOR = ("PYTHON_BIN_PATH", "CUDA_TOOLKIT_PATH")
_NAMED = "# Named, and so not searched for again:"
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


def named_variables(bazelrc: Path | None) -> list[str]:
    """Returns those of _SEARCHED_FOR that the author has set, in this run or an earlier one."""
    text = bazelrc.read_text(errors="replace") if bazelrc and bazelrc.exists() else ""
    earlier = text.partition(_NAMED)[2].partition("\n")[0].split()
    return [name for name in _SEARCHED_FOR if name in earlier or os.environ.get(name)]


def _saved_variables(bazelrc: Path | None) -> dict[str, str]:
    if not (bazelrc and bazelrc.exists()):
        return {}
    try:
        words = shlex.split(bazelrc.read_text(), comments=True)
    except ValueError as error:
        raise UserError(f"{bazelrc} is damaged ({error}). Run ./configure.sh --reset.") from None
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
            "to a Python that has TensorFlow, such as ENVIRONMENT/bin/python, or with --reset."
        )
    for python in map(shutil.which, ("python", "python3")):
        if python and has_module(python, "tensorflow"):
            return python
    return str(fallback())


def choose_settings(
    saved: Path | None, python: str | Callable[[], Path], *, search_again: bool = False
) -> Settings:
    """Reads the environment.

    Args:
      saved: The configured file, from which a variable that is not set keeps its value.
      python: The Python to use, whatever is set. Or a function that makes one with
        TensorFlow, for when none is named or active.
      search_again: Whether to forget a Python or a toolkit that was found, and not named.
    """
    values = _saved_variables(saved)
    if search_again:
        found = set(_SEARCHED_FOR).difference(named_variables(saved))
        values = {name: value for name, value in values.items() if name not in found}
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


def save(
    bazelrc: Path, settings: Settings, options: Iterable[tuple[str, str]], named: list[str]
) -> None:
    """Writes the file that .bazelrc imports, with more (command, option) pairs at its end."""
    pairs = [("common", f"--repo_env={n}={v}") for n, v in settings.variables().items() if v]
    lines = ["# Written by ./configure.sh. Put your own options in user.bazelrc."]
    if named:
        lines.append(" ".join([_NAMED, *named]))
    for command, option in [*pairs, *options]:
        if "\n" in option:
            raise UserError(f"Bazel cannot take a line break, as in {option!r}. Use another path.")
        # Bazel reads a backslash as an escape even inside single quotes.
        quoted = '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'
        lines.append(f"{command} {option if shlex.quote(option) == option else quoted}")
    with replacing(bazelrc) as partial:
        partial.write_text("\n".join(lines) + "\n")
