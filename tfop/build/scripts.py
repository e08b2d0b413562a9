"""Imports a script of the SDK, as starting a Python would be a quarter of a small rebuild."""

from __future__ import annotations

import importlib
import sys
import threading
from functools import cache
from pathlib import Path
from types import ModuleType

_lock = threading.Lock()


def _take_modules_of_tf() -> dict[str, ModuleType]:
    names = [name for name in sys.modules.copy() if name.partition(".")[0] == "tf"]
    return {name: sys.modules.pop(name) for name in names}


@cache
def imported(sdk: Path, name: str) -> ModuleType:
    """The scripts know each other as tf.private, and that name is left to the user's program."""
    package = ModuleType("tf")
    package.__path__ = [str(sdk / "tf")]
    with _lock:
        users = _take_modules_of_tf()
        sys.modules["tf"] = package
        try:
            return importlib.import_module(f"tf.private.{name}")
        finally:
            _take_modules_of_tf()
            sys.modules.update(users)
