"""One function for each op, which answers in the framework that its inputs come from."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

from . import gradients, imports, signatures
from .definitions import is_helper

_SYMBOLIC, _VARIABLE = "a KerasTensor", "a variable of Keras"
TITLES = {"tensorflow": "TensorFlow", "jax": "JAX", "torch": "PyTorch"}


def _keras() -> Any:
    """Keras 2 is a part of TensorFlow, whose own functions take its tensors."""
    keras = sys.modules.get("keras")
    return keras if getattr(keras, "__version__", "2.").partition(".")[0] != "2" else None


def _origin(kind: type) -> str | None:
    """Returns None for data that every framework takes, such as a NumPy array."""
    if framework := getattr(kind, "_tfop_framework", None):  # It is the class of a state.
        return str(framework)
    if (keras := _keras()) and issubclass(kind, keras.KerasTensor | keras.Variable):
        return _SYMBOLIC if issubclass(kind, keras.KerasTensor) else _VARIABLE
    packages = {str(each.__module__).partition(".")[0] for each in kind.__mro__}
    if packages & {"jax", "jaxlib"}:
        return "jax"
    if "torch" in packages:
        return "torch"
    return "tensorflow" if packages & {"tensorflow", "tf_keras", "keras"} else None


def _kinds_in(value: Any) -> Iterator[type]:
    if not isinstance(value, list | tuple):
        yield type(value)
        return
    kinds = set(map(type, value))
    if any(issubclass(each, list | tuple) for each in kinds):
        kinds = {kind for item in value for kind in _kinds_in(item)}
    yield from kinds


class Ops:
    """The ops of one portable library, in each framework that the program uses."""

    mark = staticmethod(signatures.left_alone_by_autograph)

    def __init__(self, load: Callable[[str], ModuleType], names: Sequence[str]) -> None:
        """`load` takes a framework's name. `names` are the declared names of the ops."""
        self.names, self._load = [op for op in names if not is_helper(op)], load
        self.gradients: dict[str, gradients.Gradient] = {}
        self.register_gradient = gradients.registrar(self.names, self.set_gradient)
        self._loaded: dict[str, dict[str, Any]] = {}
        self._lock = threading.RLock()

    def watch_imports(self) -> None:
        """A stored model needs the ops before any function is called."""
        imports.when_imported("tensorflow", lambda: self.in_framework("tensorflow"))
        self.with_keras(lambda for_keras: for_keras.register(self))

    def is_built_for(self, framework: str) -> bool:
        return True

    def default_framework(self) -> str:
        """It depends on what is installed, so that an import elsewhere changes no result."""
        installed = [each for each in TITLES if is_installed(each)]
        return next(filter(self.is_built_for, installed), [*installed, "tensorflow"][0])

    def framework_for_states(self) -> str:
        """A state has no tensor to tell by, so this goes by what the program has imported."""
        if not (self.is_built_for("torch") and is_installed("torch")):
            return "tensorflow"
        if keras := _keras():
            return "torch" if keras.backend.backend() == "torch" else "tensorflow"
        is_alone = "torch" in sys.modules and "tensorflow" not in sys.modules
        return "torch" if is_alone or not is_installed("tensorflow") else "tensorflow"

    def keep_whole(self, function: Any) -> Any:
        """Has torch.compile call the function, and not read its source."""
        compiler = "torch._dynamo"
        function.__module__ = function.__module__ or __name__  # tfop.load's have none.
        if self.is_built_for("torch"):
            imports.when_imported(compiler, lambda: sys.modules[compiler].allow_in_graph(function))
        return self.mark(function)

    def with_keras(self, action: Callable[[Any], object]) -> None:
        """Gives the action the module for Keras, once the program has imported Keras."""
        imports.when_imported("keras", lambda: _keras() and action(self._for_keras()))

    def definition(self, op: str, values: Iterable[Any] = ()) -> Any:
        """Asks a library that is loaded, or else the one that a call with these values needs."""
        origins = set(map(_origin, _kinds_in(list(values))))
        if origins & {_SYMBOLIC, _VARIABLE}:
            return self._for_keras().definition_of(self, op)
        frameworks = [*(origins - {None}), *self._loaded, self.default_framework()]
        return self.in_framework(str(frameworks[0]))[op].definition

    def call(self, op: str, args: Sequence[Any], framework: str) -> Any:
        return self.function_for(op, {framework})(*args)

    def in_framework(self, framework: str) -> dict[str, Any]:
        """Returns an object for each op, with its `definition`, `run` and `set_gradient`."""
        if framework not in self._loaded:
            # The import may come back here, on any thread, so it must not run under the lock.
            importlib.import_module(f"{__package__}.for_{framework}")
            with self._lock:
                if framework not in self._loaded:
                    ops = self._load(framework)._portable_ops
                    for name, gradient in self.gradients.items():
                        ops[name].set_gradient(gradient)
                    self._loaded[framework] = ops
        return self._loaded[framework]

    def set_gradient(self, op: str, gradient: gradients.Gradient) -> None:
        with self._lock:
            self.gradients[op] = gradient
            for ops in self._loaded.values():
                ops[op].set_gradient(gradient)

    def by_types(
        self, op: str, places: Sequence[int]
    ) -> dict[tuple[type, ...], Callable[..., Any]]:
        """The table takes the types of the inputs, and gives a function of all the arguments.

        `places` has the positions of the inputs among those.
        """
        return _Table(self, op, places)

    @staticmethod
    def _for_keras() -> Any:
        return importlib.import_module(f"{__package__}.for_keras")

    def function_for(self, op: str, origins: set[str | None]) -> Callable[..., Any]:
        origins = origins - {None}
        if origins & {_SYMBOLIC, _VARIABLE}:
            for_keras = self._for_keras()
            call = for_keras.call_in_model if _SYMBOLIC in origins else for_keras.call_with_values
            return functools.partial(call, self, op)
        if len(origins) > 1:
            raise self._mixture(op, [each for each in TITLES if each in origins])
        framework = next(iter(origins), None) or self.default_framework()
        found = self.in_framework(framework)[op]
        run = found.run

        def run_under_any_policy(*args: Any) -> Any:
            try:
                return run(*args)
            except Exception:
                if not (cast := _keras() and self._for_keras().as_autocast(found.definition, args)):
                    raise
            return run(*cast)

        return run_under_any_policy

    def _mixture(self, op: str, frameworks: list[str]) -> Exception:
        first, second = (TITLES[each] for each in frameworks[:2])
        if not self.in_framework(frameworks[0])[op].definition.has_state:
            return TypeError(
                f"{op} has got inputs from both {first} and {second}. Convert one kind, as with "
                "numpy.asarray."
            )
        if "jax" in frameworks:
            return NotImplementedError(
                f"{op} cannot run in JAX, because it takes a state. Call it in TensorFlow, as in a "
                "tf.data pipeline."
            )
        return TypeError(
            f"{op} has got a state and tensors from both {first} and {second}. Make the state "
            'for one of them, as with its class\'s .in_framework("torch")(...).'
        )


@functools.cache
def is_installed(framework: str) -> bool:
    return bool(sys.modules.get(framework) or importlib.util.find_spec(framework))


class _Table(dict[tuple[type, ...], Callable[..., Any]]):
    def __init__(self, ops: Ops, op: str, places: Sequence[int]) -> None:
        self._ops, self._op, self._places = ops, op, places

    def __missing__(self, kinds: tuple[type, ...]) -> Callable[..., Any]:
        def after_a_look_inside(*args: Any) -> Any:
            inputs = (args[at] for at in self._places)
            return self[tuple({kind for each in inputs for kind in _kinds_in(each)})](*args)

        if any(issubclass(each, list | tuple) for each in kinds):
            self[kinds] = after_a_look_inside
        else:
            self[kinds] = self._ops.function_for(self._op, set(map(_origin, kinds)))
        return self[kinds]
