"""Writes a package for an op library that no module loads."""

from __future__ import annotations

import keyword
import os
import re
from pathlib import Path

from tfop.base.errors import UserError
from tfop.port.library import OldLibrary
from tfop.port.recipes.targets import Target, stem_of
from tfop.project.checked_loads import with_checked_loads

_PACKAGE = """\
\"""Has a function for each op, such as my_op for MyOp.\"""

from pathlib import Path

import tensorflow as tf

_LIBRARY = str(Path(__file__).with_name("{library}"))
ops = tf.load_op_library(_LIBRARY)


def __getattr__(name):
    return getattr(ops, name)
"""


def python_name(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "op"
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"op_{name}"


def _text(library: str) -> bytes:
    return with_checked_loads(_PACKAGE.format(library=library).encode())


def is_unedited(source: bytes) -> bool:
    return re.sub(rb'with_name\("\w+\.so"\)', b'with_name("")', source) == _text("")


def library_for(library: OldLibrary, sources: list[Path]) -> Path:
    """Names the library of sources that no recipe and no module names."""
    name = python_name(library.path.name.partition(".")[0] or library.changes.root.name)
    return sources[0].with_name(f"_{name}_ops.so")


def write(library: OldLibrary, target: Target) -> Path:
    """Moves the target's output into the new package, and returns that package's module."""
    changes = library.changes
    of_ops = [each.parent for each in target.sources if library.summaries[each].ops]
    folder = Path(os.path.commonpath(of_ops))
    if "cc" in folder.parts[1:]:
        folder = Path(*folder.parts[: folder.parts.index("cc", 1)])
    name = python_name(re.sub(r"_ops?$", "", stem_of(target.output.name)))
    is_unfit = folder.name != python_name(folder.name) or folder.name in (
        "cc",
        "code",
        "lib",
        "src",
    )
    if is_unfit or changes.exists(folder / "__init__.py"):
        folder /= name
    if changes.exists(folder / "__init__.py"):
        raise UserError(f"{folder} exists, and the ops' package would go there. Move it away.")
    target.output = folder / f"_{name}_ops.so"
    changes.write(folder / "__init__.py", _text(target.output.name))
    return folder / "__init__.py"
