"""Opens a built library in this process, under other names if its own are taken.

TensorFlow cannot unload an op. So a library whose op is known already is loaded from a copy, with a
list of new names beside it, which tf/private/renaming.h reads.
"""

from __future__ import annotations

import json
import shutil
import sys
import threading
from functools import partial
from pathlib import Path
from types import ModuleType

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.loading import gradients, saving
from tfop.loading.reloadable import Built
from tfop.project import runtime, sdk

_LOAD_IN_TURN = """
import os, sys
sys.path.insert(0, sys.argv[1])
from tf.private import record
for library in sys.argv[3:]:
    record.load(library, sys.argv[2], "the edited library")
os._exit(0)
"""

_lock = threading.Lock()
_modules: dict[str, ModuleType] = {}  # The key is the build's identity.


def _renamed_copy(built: Built, names: dict[str, str]) -> Path:
    library = built.library

    def copy(folder: Path) -> None:
        shutil.copy(library, folder)
        lines = (f"{own} {new}\n" for own, new in names.items())
        (folder / f"{library.name}.names").write_text("".join(lines))
        record = json.loads(library.with_suffix(".json").read_text())
        record["ops"] = sorted(names.values())
        (folder / library.name).with_suffix(".json").write_text(json.dumps(record))
        if built.abi == "native":
            _try_beside_itself(library, folder / library.name, built.tensorflow_runtime)

    return built.cache.folder(["renamed", library, names], copy) / library.name


def _try_beside_itself(library: Path, copy: Path, c_api: Path) -> None:
    """TensorFlow aborts the process at a second registration of most things other than ops."""
    run(
        [sys.executable, "-ISB", "-c", _LOAD_IN_TURN, sdk.HOME, c_api, library, copy],
        "An op of these sources is loaded already, and they register something that TensorFlow "
        "takes only once, such as a gradient in C++. Restart Python to load them. It says:",
        quiet=True,
    )


def _refuse_function(functions: list[str], wanted: str) -> None:
    raise AttributeError(f"The loaded sources have no {wanted}. Use: {', '.join(functions)}.")


def _with_own_names(loaded: ModuleType, names: dict[str, str], suffix: str) -> ModuleType:
    module = ModuleType("tfop_ops")
    python_name = runtime.module("attributes").python_name
    pairs = runtime.module("for_tensorflow.functions").names_in(loaded, names.values())
    for name in (name for pair in pairs.values() for name in pair):
        setattr(module, python_name(name.removesuffix(suffix)), getattr(loaded, name))
    functions = [name for name in vars(module) if name.islower() and not name.startswith("_")]
    vars(module)["__getattr__"] = partial(_refuse_function, functions)
    vars(module).update(op_names=names, register_gradient=partial(gradients.register, names))
    return module


def _open(built: Built) -> ModuleType:
    library, identity = built.library, built.identity
    tf = runtime.import_tensorflow()
    ops = json.loads(library.with_suffix(".json").read_text())["ops"]
    if built_in := [op for op in ops if hasattr(tf.raw_ops, op)]:
        raise UserError(f"TensorFlow already defines {', '.join(built_in)}. Rename the op.")
    is_taken = any(map(runtime.module("for_tensorflow.internals").definition, ops))
    suffix = f"_reloaded_{identity[:8]}" if is_taken else ""
    names = {op: op + suffix for op in ops}
    path = _renamed_copy(built, names) if is_taken else library
    loaded = runtime.module("for_tensorflow.loading").load_library(path, owner="tfop.load")
    module = _with_own_names(loaded, names, suffix)
    if is_taken:
        saving.refuse_models_with(names)
    return module


def open_library(built: Built) -> ModuleType:
    identity = built.identity
    with _lock:
        if identity not in _modules:
            _modules[identity] = _open(built)
        gradients.note_load(_modules[identity].op_names, built.origins)
        return _modules[identity]
