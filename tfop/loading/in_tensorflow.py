"""Opens a built library in TensorFlow, under other names if its own are taken.

TensorFlow cannot unload an op. So a library whose op is known already is loaded from a copy, with a
list of new names beside it, which tf/private/renaming.h reads.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from types import ModuleType

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.loading import saving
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


def _recipe(built: Built, names: dict[str, str]) -> list[object]:
    return ["renamed", built.library, names]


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
            _try_beside_itself(library, folder / library.name, built.builder.tensorflow_runtime)

    return built.cache.folder(_recipe(built, names), copy) / library.name


def _try_beside_itself(library: Path, copy: Path, c_api: Path) -> None:
    """TensorFlow aborts the process at a second registration of most things other than ops."""
    run(
        [sys.executable, "-ISB", "-c", _LOAD_IN_TURN, sdk.HOME, c_api, library, copy],
        "An op of these sources is loaded already, and they register something that TensorFlow "
        "takes only once, such as a gradient in C++. Restart Python to load them. It says:",
        quiet=True,
    )


def open_library(built: Built) -> tuple[ModuleType, dict[str, str]]:
    """Returns the runtime's module, and the name that TensorFlow knows each op by."""
    tf, loading = runtime.import_tensorflow(), runtime.module("for_tensorflow.loading")
    if built_in := [op for op in built.ops if hasattr(tf.raw_ops, op)]:
        raise UserError(f"TensorFlow already defines {', '.join(built_in)}. Rename the op.")
    names = {op: f"{op}_reloaded_{built.identity[:8]}" for op in built.ops}
    # check_op's processes load the file first, and then unpickle its functions.
    copy = built.cache.find(_recipe(built, names))
    is_renamed = bool(copy and loading.is_loaded(copy / built.library.name))
    if not loading.is_loaded(built.library):
        is_renamed |= any(map(runtime.module("for_tensorflow.internals").definition, built.ops))
    if not is_renamed:
        return loading.load_library(built.library, owner="tfop.load"), {op: op for op in names}
    loaded = loading.load_library(_renamed_copy(built, names), owner="tfop.load")
    saving.refuse_models_with(names)
    return loaded, names
