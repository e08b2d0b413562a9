"""Loads this package's TFLite delegates. The build copies this file into each package."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from ._library_loader import open_library

_PACKAGE = __name__.removesuffix(".python.ops._lite_loader")
_RUNTIMES = ("ai_edge_litert", "tflite_runtime", "tensorflow")


def _loader() -> Any:
    """Any runtime's delegate object suits the others. Two runtimes in one process may clash."""
    imported = (name for name in _RUNTIMES if sys.modules.get(name))
    installed = filter(importlib.util.find_spec, _RUNTIMES)
    runtime = next(imported, None) or next(installed, None)
    if runtime is None:
        raise ImportError(
            f"{_PACKAGE}'s delegate needs a runtime. Run `pip install ai-edge-litert`."
        )
    if runtime == "tensorflow":
        return importlib.import_module(runtime).lite.experimental.load_delegate
    return importlib.import_module(f"{runtime}.interpreter").load_delegate


def load_delegate(name: str) -> Any:
    """Returns a new delegate with the ops of `custom_op(name = name, lite = True)`."""
    library = Path(__file__).absolute().parents[2] / f"{name}_lite.so"
    how_to_build = f"set `lite = True` in its custom_op and run `make {name}_op`"
    return open_library(library, _PACKAGE, how_to_build, lambda path: _loader()(path))
