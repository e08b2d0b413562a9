"""Says why a kernel cannot be built."""

from __future__ import annotations

import gc
import inspect
import os
import subprocess

import triton


class Refusal(Exception):
    """Says why a kernel cannot be built, and what to do."""


def _place(source: str, line: int) -> str:
    """Triton names no file, and counts lines from a function's `def`."""
    for each in gc.get_objects():
        if type(each) is triton.JITFunction and each.src == source:
            lines, first = inspect.getsourcelines(each.fn)
            decorators = next(i for i, text in enumerate(lines) if text.lstrip().startswith("def "))
            return f"{os.path.relpath(inspect.getfile(each.fn))}:{first + decorators + line - 1}"
    return f"line {line} of a function"


def explain(error: BaseException) -> str:
    """Triton chains an error for each function that it was in, and the last has the cause."""
    if isinstance(error, subprocess.CalledProcessError) and error.stderr:
        return os.fsdecode(error.stderr)
    cause = explain(error.__cause__) if error.__cause__ else ""
    line = getattr(getattr(error, "node", None), "lineno", None)
    if not (isinstance(error, triton.CompilationError) and error.src and line):
        return cause or str(error).partition("Repro command")[0].strip() or type(error).__name__
    shown = error.src.split("\n")[line - 1].strip()
    return f"{_place(error.src, line)}: {shown}\n{cause or error.error_message}"
