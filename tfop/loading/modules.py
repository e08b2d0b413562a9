"""The module that tfop.load returns. It and its functions can be pickled for another process."""

from __future__ import annotations

import inspect
import pickle
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

from tfop.loading import gradients
from tfop.loading.frameworks import Ops
from tfop.loading.reloadable import Built
from tfop.project import runtime

_lock = threading.RLock()
_modules: dict[str, Module] = {}  # The key is the build's identity.
_pickling = threading.local()


class Function:
    """Calls an op. It waits for its first call, to see which framework must be imported."""

    autograph_info__ = None  # AutoGraph leaves it alone.

    def __init__(self, module: Module, op: str, name: str) -> None:
        self._module, self._op = module, op
        self.__name__ = self.__qualname__ = name
        self._function: Callable[..., Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._function or self._made([*args, *kwargs.values()]))(*args, **kwargs)

    def _made(self, values: Iterable[Any] = ()) -> Callable[..., Any]:
        ops, signatures = self._module._ops, runtime.module("signatures")
        if self._function is None and ops.built.abi == "native":
            self._function = _with_plain_results(self._op, ops.in_framework("tensorflow")[self._op])
        elif self._function is None:
            source = signatures.dispatching_source(ops.definition(self._op, values), self.__name__)
            scope: dict[str, Any] = {"_ops": ops}
            exec(signatures.PREAMBLE + source, scope)
            self._function = scope[self.__name__]
        return self._function

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._made())

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self._made().__doc__

    def __repr__(self) -> str:
        return f"<function {self.__name__} of tfop.load>"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._module, self.__name__)


def _with_plain_results(name: str, op: Any) -> Callable[..., Any]:
    """TensorFlow's own named tuples do not unpickle in a process that lacks the op."""
    result_class = runtime.module("results").result_class

    def function(*args: Any, **kwargs: Any) -> Any:
        result = op.function(*args, **kwargs)
        fields = getattr(result, "_fields", None)
        return result_class(name, fields)._make(result) if fields else result

    function.__doc__ = op.function.__doc__
    vars(function)["__signature__"] = inspect.signature(op.function)
    return function


class _Member:
    """It stands for a class of the module in a pickle, as no import would find that."""

    def __init__(self, module: Module, name: str) -> None:
        self._place = module, name

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, self._place


class Module(ModuleType):
    def __init__(self, built: Built) -> None:
        super().__init__("tfop_ops")
        self._ops = Ops(built)
        self.register_gradient = self._ops.register_gradient
        function_name = runtime.module("signatures").function_name
        self._functions = {function_name(op): op for op in self._ops.names}
        states = runtime.module("definitions").states_among(built.ops)
        self._classes = runtime.module("classes").class_names(states)
        self.__all__ = [*self._functions, *self._classes]
        for name, op in self._functions.items():
            setattr(self, name, Function(self, op, name))

    def _make_functions(self) -> None:
        """torch.compile reads the code of a call, and could not follow the making of one."""
        self._ops.open_any_or("torch")
        for name in self._functions:
            getattr(self, name)._made()

    @property
    def op_names(self) -> dict[str, str]:
        self._ops.in_framework("tensorflow")
        return self._ops.names_in_tensorflow

    def _class(self, name: str) -> type:
        """It is made when it is first asked for, as that imports a framework."""
        states, definition = runtime.module("states"), self._ops.definition
        create = definition(self._classes[name] + runtime.module("definitions").CREATE)
        functions = {each: definition(op) for each, op in self._functions.items()}
        # A method is pickled with what it refers to, so that must not be the module's own members.
        members = {each: getattr(self, each) for each in self._functions}
        scope = {"_ops": self._ops, "_State": states.State, "_module": members}
        source = runtime.module("classes").class_source(name, create, functions)
        exec(runtime.module("signatures").PREAMBLE + source, scope)
        scope[name]._reference = _Member(self, name)
        made: type = vars(self).setdefault(name, scope[name])
        return made

    def __getattr__(self, wanted: str) -> Any:
        if wanted in self._classes:
            return self._class(wanted)
        raise AttributeError(
            f"The loaded sources have no {wanted}. Use: {', '.join(self.__all__)}."
        )

    def reduce_without_gradients(self) -> tuple[Any, ...]:
        return _unpickled, (self._ops.built,)

    def __reduce__(self) -> tuple[Any, ...]:
        """A gradient is often a closure over this very module, which plain pickle cannot take."""
        import cloudpickle

        if getattr(_pickling, "has_gradients", False):
            return self.reduce_without_gradients()
        _pickling.has_gradients, pickled = True, {}
        try:
            for op, gradient in self._ops.gradients.items():
                with suppress(Exception):  # The other process then says that the op has none.
                    if function := gradients.origin_of(gradient):
                        pickled[op] = cloudpickle.dumps(function)
        finally:
            _pickling.has_gradients = False
        return *self.reduce_without_gradients(), pickled

    def __setstate__(self, pickled: dict[str, bytes]) -> None:
        for op, data in pickled.items():
            self._ops.set_gradient(op, pickle.loads(data))


def _unpickled(built: Built) -> Module:
    if built.identity not in _modules and not built.library.exists():
        raise pickle.UnpicklingError(
            f"The library of {', '.join(built.ops)} is not in {built.cache.root}, where tfop.load "
            "built it. Share that folder with this process, or call tfop.load here first."
        )
    return _modules.get(built.identity) or open_library(built)


def open_library(built: Built) -> Module:
    with _lock:
        is_new = built.identity not in _modules
        module = Module(built) if is_new else _modules[built.identity]
        gradients.note_load(module._ops, module._ops.names, built.origins)
        if is_new and built.abi == "native":
            module._ops.in_framework("tensorflow")
        elif is_new:
            module._ops.watch_imports()
            runtime.module("imports").when_imported("torch._dynamo", module._make_functions)
        return _modules.setdefault(built.identity, module)
