"""What the module of functions that the build writes needs from its package."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

from . import dispatch, for_lite, imports
from .libraries import Package, how_to_build_for


class Ops(dispatch.Ops):
    def __init__(self, module: str, file: str, library: str, names: Sequence[str]) -> None:
        """`library` is the name of the custom_op."""
        super().__init__(self._load_for, names)
        self._package, self._library = Package.of_entry_module(module, file), library
        self.watch_imports()
        if self.is_built_for("torch"):  # A program that torch.export has stored needs the ops.
            imports.when_imported("torch", self._load_for_torch_if_possible)

    def is_built_for(self, framework: str) -> bool:
        return framework == "tensorflow" or self._package.library(self._library, framework).exists()

    def _load_for(self, framework: str) -> ModuleType:
        module = "for_tensorflow.loading" if framework == "tensorflow" else f"for_{framework}.ops"
        load = importlib.import_module(f"{__package__}.{module}").load_ops
        loaded: ModuleType = load(self._package, self._library)
        return loaded

    def _load_for_torch_if_possible(self) -> None:
        with suppress(ImportError):  # The program may not need it there, and a call raises this.
            self.in_framework("torch")

    def in_framework(self, framework: str) -> dict[str, Any]:
        if framework not in self._loaded and not self.is_built_for(framework):
            path = self._package.library(self._library, framework)
            raise self._package.missing(path, how_to_build_for(framework, self._library))
        return super().in_framework(framework)

    def lite_delegate(self) -> Any:
        return for_lite.load_delegate(self._package, self._library)
