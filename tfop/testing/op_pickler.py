"""What cloudpickle must be told about ops and their tests."""

from __future__ import annotations

import ctypes
import io
import linecache
import marshal
import os
import sys
import threading
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-not-found, import-untyped, unused-ignore]

# cloudpickle has one list, for the whole process, of the modules that go by value.
_REGISTRY_LOCK = threading.RLock()


def _is_test(module: ModuleType) -> bool:
    """A test is the main program or a module that imports tfop, and must not run a second time."""
    name = module.__name__
    if name == "__main__" or name.partition(".")[0] == "tfop":
        return name == "__main__"
    imported = list(vars(module).values())
    modules = (each.__name__ for each in imported if type(each) is ModuleType)
    functions = (each.__module__ or "" for each in imported if type(each) is FunctionType)
    return any(source.partition(".")[0] == "tfop" for source in (*modules, *functions))


def _is_op_library(module: ModuleType) -> bool:
    return "_IS_TENSORFLOW_PLUGIN" in vars(module)


def _is_importable(module: ModuleType) -> bool:
    # The runtime's wrapper has the name of the op library's module, but is another object.
    if sys.modules.get(module.__name__) is not module or _is_test(module):
        return False
    # An op library's module has a spec too, and exists once the other process loads the library.
    # An extension's submodule has none, but comes with its parent.
    return bool(vars(module).get("__spec__")) or "." in module.__name__


def _new_module(name: str, original: ModuleType | None) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(vars(original) if original else {})
    return module


def _by_value(module: ModuleType) -> tuple[Any, ...]:
    """The runtime's wrapper goes as its changes to the library's module, which does not pickle."""
    original = sys.modules.get(module.__name__)
    if not (original and _is_op_library(original)):
        original = None
    shared = vars(original) if original else {}
    fields = {
        name: value
        for name, value in vars(module).items()
        if not (name.startswith("__") or (name in shared and shared[name] is value))
    }
    return _new_module, (module.__name__, original), fields


def _places_in(library: ModuleType) -> dict[int, tuple[object, str]]:
    """Locates, by id, its functions and their attributes, which the runtime's wrappers copy.

    Neither can be pickled, and a function such as MyOp is not found by its own name.
    """
    functions = {
        name: value
        for name, value in vars(library).items()
        if isinstance(value, FunctionType) and value.__module__ == library.__name__
    }
    places: dict[int, tuple[object, str]] = {
        id(value): (function, name)
        for function in functions.values()
        for name, value in vars(function).items()
    }
    return places | {id(function): (library, name) for name, function in functions.items()}


def _lines_of_cell(file: str) -> list[str]:
    """A notebook keeps the source of its cells only in memory."""
    return [] if os.path.exists(file) else linecache.getlines(file)


def _load_code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = (sum(map(len, lines)), None, lines, code.co_filename)
    return code


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc, unused-ignore]
    def __init__(self, file: io.BytesIO, afterwards: ExitStack) -> None:
        super().__init__(file)
        self._afterwards = afterwards
        self._seen: set[str] = cloudpickle.list_registry_pickle_by_value()
        self._places: dict[int, tuple[object, str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type | TypeVar):
            self._meet_module(value.__module__)
        if place := self._places.get(id(value)):
            return getattr, place
        if isinstance(value, type) and "_reference" in vars(value):  # It is a state of tfop.load.
            return vars(value)["_reference"].__reduce__()
        if isinstance(value, ctypes.CDLL):
            return ctypes.CDLL, (value._name,)
        if isinstance(value, CodeType):
            # cloudpickle drops the file's name, by which AutoGraph finds the source.
            return _load_code, (marshal.dumps(value), _lines_of_cell(value.co_filename))
        if hasattr(type(value), "reduce_without_gradients"):  # Registrations has those.
            return value.reduce_without_gradients()
        if isinstance(value, ModuleType) and not _is_importable(value):
            return _by_value(value)
        return super().reducer_override(value)

    def _meet_module(self, name: str) -> None:
        module = sys.modules.get(name)
        if name in self._seen or not isinstance(module, ModuleType) or module.__name__ != name:
            return
        self._seen.add(name)
        if _is_op_library(module):
            self._places |= _places_in(module)
        elif not _is_importable(module):
            cloudpickle.register_pickle_by_value(module)
            self._afterwards.callback(cloudpickle.unregister_pickle_by_value, module)


def pickled(value: object) -> bytes:
    file = io.BytesIO()
    with _REGISTRY_LOCK, ExitStack() as afterwards:
        _Pickler(file, afterwards).dump(value)
    return file.getvalue()
