"""Makes a TFLite delegate, with whichever runtime of TFLite is at hand."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any

from .libraries import Package, how_to_build_for

_RUNTIMES = ("ai_edge_litert", "tflite_runtime", "tensorflow")


def load_delegate(package: Package, name: str) -> Any:
    def load(path: str) -> Any:
        # Any runtime's delegate object suits the others, but two runtimes in one process may clash.
        imported = (each for each in _RUNTIMES if sys.modules.get(each))
        installed = filter(importlib.util.find_spec, _RUNTIMES)
        runtime = next(imported, None) or next(installed, None)
        if runtime is None:
            raise ImportError(
                f"{package.name}'s delegate needs a runtime. Run `pip install ai-edge-litert`."
            )
        if runtime == "tensorflow":
            return importlib.import_module(runtime).lite.experimental.load_delegate(path)
        return importlib.import_module(f"{runtime}.interpreter").load_delegate(path)

    return package.open(package.delegate(name), load, how_to_build_for("lite", name))
