"""What the module of functions that the build writes needs from its package."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from . import dispatch, for_lite
from .libraries import Package, how_to_build_for


class Ops(dispatch.Ops):
    def __init__(self, module: str, file: str, library: str, names: Sequence[str]) -> None:
        """`library` is the name of the custom_op."""
        super().__init__(self._load_for, names)
        self._package, self._library = Package.of_entry_module(module, file), library
        self.watch_imports()

    def _load_for(self, framework: str) -> ModuleType:
        module = {"tensorflow": "for_tensorflow.loading", "jax": "for_jax.ops"}[framework]
        load = importlib.import_module(f"{__package__}.{module}").load_ops
        loaded: ModuleType = load(self._package, self._library)
        return loaded

    def in_framework(self, framework: str) -> dict[str, Any]:
        if framework == "jax" and not (path := self._package.for_jax(self._library)).exists():
            raise self._package.missing(path, how_to_build_for("jax", self._library))
        return super().in_framework(framework)

    def lite_delegate(self) -> Any:
        return for_lite.load_delegate(self._package, self._library)
