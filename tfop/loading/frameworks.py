"""Opens a built library in each framework that the program uses."""

from __future__ import annotations

import ctypes
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from tfop.loading import gradients, in_tensorflow
from tfop.loading.errors import as_compile_error
from tfop.loading.reloadable import Built
from tfop.project import runtime


class Ops(runtime.module("dispatch").Ops):  # type: ignore[misc]
    def __init__(self, built: Built) -> None:
        super().__init__(self._open, built.ops)
        self.built = built
        self.names_in_tensorflow: dict[str, str] = {}

    def _open(self, framework: str) -> ModuleType:
        with as_compile_error():
            is_other = framework != "tensorflow"
            module = self._open_for(framework) if is_other else self._open_in_tensorflow()
        for name, op in module._portable_ops.items():
            is_inherited = isinstance(self.gradients.get(name), gradients.Inherited)
            if is_inherited and _declares_a_gradient(op):
                del self.gradients[name]
        return module

    def _open_for(self, framework: str) -> ModuleType:
        library = ctypes.CDLL(str(self.built.library_for(framework)))
        load = runtime.module(f"for_{framework}.ops").load_library
        module: ModuleType = load(library, f"tfop.load:{self.built.identity}")
        return module

    def _open_in_tensorflow(self) -> ModuleType:
        loaded, self.names_in_tensorflow = in_tensorflow.open_library(self.built)
        if self.built.abi == "portable":
            return loaded
        module, names = ModuleType("native"), self.names_in_tensorflow
        found = runtime.module("for_tensorflow.functions").names_in(loaded, names.values())
        set_gradient = runtime.module("for_tensorflow.internals").set_gradient
        vars(module)["_portable_ops"] = {
            op: SimpleNamespace(
                function=getattr(loaded, found[name][0]),
                definition=None,
                set_gradient=partial(set_gradient, name),
            )
            for op, name in names.items()
        }
        return module

    def open_any_or(self, framework: str) -> None:
        if not self._loaded:
            self.in_framework(framework)

    def set_gradient(self, op: str, gradient: gradients.Gradient) -> None:
        super().set_gradient(op, gradient)
        gradients.note_use(self, op)

    def registered_in_tensorflow(self, op: str) -> gradients.Gradient | None:
        """Returns what tf.RegisterGradient has given the op."""
        if _declares_a_gradient(self.in_framework("tensorflow")[op]):
            return None
        gradient = runtime.module("for_tensorflow.internals").gradient
        found: gradients.Gradient | None = gradient(self.names_in_tensorflow[op])
        return found


def _declares_a_gradient(op: Any) -> bool:
    return bool(op.definition and op.definition.gradient)
