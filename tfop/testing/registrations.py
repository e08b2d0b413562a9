"""What a process has added to TensorFlow, so that another process can add the same."""

from __future__ import annotations

import ctypes
import importlib.machinery
import importlib.util
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry, ops
from tensorflow.python.ops.parallel_for.pfor import _pfor_converter_registry

from tfop.testing import pickling
from tfop.testing.system import IS_LINUX


def batching_rules() -> dict[str, Callable[..., Any]]:
    rules: dict[str, Callable[..., Any]] = _pfor_converter_registry
    return rules


def _hooks() -> list[Callable[[], None]]:
    """Lists the runtime's changes to TensorFlow. A function of tfop.load arrives without them."""
    hooks: list[Callable[[], None]] = vars(op_def_registry).setdefault("_tfop_hooks", [])
    return hooks


def _module_fields() -> dict[str, dict[str, Any]]:
    # Reading an attribute would make a lazy module import itself.
    return {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}


def module_files() -> dict[str, str]:
    fields = _module_fields()
    return {name: each["__file__"] for name, each in fields.items() if each.get("__file__")}


class _LinkMap(ctypes.Structure):
    _fields_ = [("address", ctypes.c_void_p), ("name", ctypes.c_char_p)]


def _links_tensorflow(path: str) -> bool:
    try:  # A lookup in a library also searches what it links.
        return hasattr(ctypes.CDLL(path, mode=os.RTLD_NOLOAD), "TF_NewStatus")
    except OSError:
        return False


def _name_when_loaded(path: str) -> str:
    """TensorFlow finds no ops in a library that it has loaded under another name."""
    handle = ctypes.CDLL(path, mode=os.RTLD_NOLOAD)._handle
    name = os.fsdecode(_LinkMap.from_address(handle).name)
    return name if os.path.exists(name) else path


_real_path = cache(os.path.realpath)  # Each new process needs hundreds.


_restored: list[str] = []


def op_libraries() -> list[str]:
    """TensorFlow keeps no list of its op libraries that Python can read."""
    if not IS_LINUX:  # There, each comes through the runtime, which keeps one.
        loaded = map(str, vars(op_def_registry).get("_tfop_checksums", ()))
        return list(dict.fromkeys([*_restored, *loaded]))
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    mapped = dict.fromkeys(re.findall(r"(?m)^\S+ r-xp \S+ \S+ \S+ +(/.*)$", maps))
    extensions = {_real_path(file) for file in module_files().values() if ".so" in file}
    tensorflow = os.path.realpath(tf.sysconfig.get_lib()) + os.sep
    others = (path for path in mapped if path not in extensions and not path.startswith(tensorflow))
    # Later libraries lie at lower addresses.
    return [_name_when_loaded(path) for path in others if _links_tensorflow(path)][::-1]


def _generated_sources() -> dict[str, str]:
    """The runtime makes these modules where TensorFlow stumbles over a keyword or a default."""
    fields = _module_fields()
    plugins = {name: each for name, each in fields.items() if "_IS_TENSORFLOW_PLUGIN" in each}
    return {name: each["_SOURCE"] for name, each in plugins.items() if "_SOURCE" in each}


def _add_generated_module(name: str, source: str) -> None:
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    exec(source, vars(module))
    vars(module).update(_IS_TENSORFLOW_PLUGIN=True, _SOURCE=source)
    sys.modules.setdefault(name, module)


def _added(functions: dict[str, Any]) -> dict[str, bytes]:
    pickled = {}
    for name, function in functions.items():
        if not (getattr(function, "__module__", None) or "").startswith("tensorflow."):
            try:
                pickled[name] = pickling.dumps(function)
            except pickling.CloudpickleMissing:
                raise
            except Exception as error:  # It matters only if the checked op needs it.
                pickled[name] = pickling.dumps(_refusal(name, error))
    return pickled


def _refusal(name: str, error: Exception) -> Callable[..., None]:
    message = (
        f"What is registered for {name} cannot be sent to another process ({error}). Register it "
        "at the top level of a module, or pass isolate=False."
    )

    def refuse(*_: object) -> None:
        raise TypeError(message)

    return refuse


@dataclass(frozen=True)
class Registrations:
    libraries: list[str]
    generated: dict[str, str]
    gradients: dict[str, bytes]
    rules: dict[str, bytes]
    hooks: bytes

    @classmethod
    def of_this_process(cls) -> Registrations:
        registry = ops.gradient_registry
        gradients = {name: registry.lookup(name) for name in registry.list()}
        return cls(
            libraries=op_libraries(),
            generated=_generated_sources(),
            gradients=_added(gradients),
            rules=_added(batching_rules()),
            hooks=pickling.dumps(_hooks()),
        )

    def restore(self, payload: bytes) -> Any:
        """Repeats them here, and returns the unpickled payload."""
        _restored.extend(self.libraries)
        for library in self.libraries:
            # The library is loaded by then, and its module is in `generated`.
            with suppress(SyntaxError, NameError):
                tf.load_op_library(os.fsencode(library))
        for name, source in self.generated.items():
            _add_generated_module(name, source)
        # Unpickling imports modules, and those may register the same functions.
        value = pickle.loads(payload)
        for hook in pickle.loads(self.hooks):
            hook()
            _hooks().append(hook)
        gradients = {name: pickle.loads(data) for name, data in self.gradients.items()}
        rules = {name: pickle.loads(data) for name, data in self.rules.items()}
        for name, gradient in gradients.items():  # It may have replaced an op's declared one.
            ops.gradient_registry._registry.pop(name, None)
            ops.gradient_registry.register(gradient, name)
        for name, rule in rules.items():
            batching_rules().setdefault(name, rule)
        return value
