"""Loads this package's TFLite delegates. The build puts this file here."""

from typing import Any

from ._runtime import for_lite
from ._runtime.libraries import Package


def load_delegate(name: str) -> Any:
    """Returns a new delegate with the ops of `custom_op(name = name, lite = True)`."""
    return for_lite.load_delegate(Package.of_entry_module(__name__, __file__), name)
