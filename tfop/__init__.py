"""The tool that builds TensorFlow ops. It is in no op wheel. `tfop.load` compiles one at once."""

import importlib
import platform
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfop.loading import CompileError as CompileError
    from tfop.loading import load as load

__version__ = "0.2.0"

# These checks come before any import that an unsupported platform could not run.
if platform.system() not in ("Linux", "Windows", "Darwin"):
    sys.exit(f"error: ops build on Linux, Windows and macOS, and this is {platform.system()}.")
if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(
        f"error: {sys.executable} is Python {platform.python_version()}, but 3.10 or later is "
        "needed. Activate a newer one, or name it, as in `make demo PYTHON=python3.12`."
    )


def __getattr__(name: str) -> object:
    """Imports `load` when it is asked for, as an op's test has no part of tfop but `testing`."""
    if name not in ("load", "CompileError"):
        raise AttributeError(f"module 'tfop' has no attribute {name!r}")
    return getattr(importlib.import_module("tfop.loading"), name)
