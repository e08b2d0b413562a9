"""Compares a library's ops with their snapshot: snapshot.py LIBRARY SNAPSHOT [--update [FILE]]."""

from __future__ import annotations

import json
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import op_def_registry

from tfop.testing.compatibility import OpDef, breaking_changes
from tfop.testing.registered_gradients import import_package, with_a_gradient

_HEADER = """\
# proto-file: tensorflow/core/framework/op_def.proto
# proto-message: OpList
# What stored graphs rely on. `tfop snapshot` writes this file.
"""
# `tfop new` marks its snapshot so. No model holds the op yet.
_DRAFT = b"\n# Draft:"
# An OpDef has no field for it, so this comment comes before the name of each op that has one.
_GRADIENT = "# Has a gradient: "


class Ops(NamedTuple):
    definitions: list[OpDef]
    gradients: set[str]


class SnapshotError(Exception):
    """The script shows this error with no traceback."""


def _definitions(library: Path) -> list[OpDef]:
    # The Python code of load_op_library would fail for a name such as async.
    tf.load_library(str(library.absolute()))
    beside = Path(f"{library}.json")  # A library in the author's own layout has this record.
    record = beside if beside.exists() else library.with_suffix(".json")
    names = json.loads(record.read_text())["ops"]
    found = op_def_pb2.OpList(op=map(op_def_registry.get, names)).op
    for op in found:
        op.ClearField("summary")
        for part in (op, *op.input_arg, *op.output_arg, *op.attr):
            part.ClearField("description")
    return list(found)


def _read(snapshot: Path) -> list[OpDef]:
    try:
        stored = text_format.Parse(snapshot.read_text("utf-8-sig"), op_def_pb2.OpList()).op
    except (text_format.ParseError, UnicodeDecodeError) as error:
        problem = f"is damaged ({error})"
    else:
        if stored:
            return list(stored)
        problem = "lists no op"
    raise SnapshotError(
        f"{snapshot} {problem}. Restore it from version control, or remove it and run "
        "`tfop snapshot`."
    )


def _stored_gradients(snapshot: Path) -> set[str]:
    return set(re.findall(rf"(?m)^{_GRADIENT}(\S+)", snapshot.read_text("utf-8-sig")))


def _current(library: Path, snapshot: Path, had_gradients: bool) -> Ops:
    # The package comes first, as its loader refuses a library whose ops are already defined.
    try:
        import_package(library, snapshot.stem)
    except Exception as error:
        problem = f"The package of {library} cannot be imported ({type(error).__name__}: {error})"
        if had_gradients:
            raise SnapshotError(f"{problem}, so its gradients are lost. Mend that.") from None
        print(f"warning: {problem}, so its gradients are not recorded.")
    definitions = _definitions(library)
    return Ops(definitions, with_a_gradient(op.name for op in definitions))


def _stored(snapshot: Path) -> Ops:
    return Ops(_read(snapshot), _stored_gradients(snapshot))


def _breaking_changes(stored: Ops, current: Ops) -> list[str]:
    kept = {op.name for op in current.definitions}
    lost = sorted(stored.gradients & kept - current.gradients)
    return breaking_changes(stored.definitions, current.definitions) + [
        f"{name}: it had a gradient, and importing its package registers none." for name in lost
    ]


def check(library: Path, snapshot: Path) -> None:
    stored, is_draft = _stored(snapshot), _DRAFT in snapshot.read_bytes()
    current = _current(library, snapshot, bool(stored.gradients) and not is_draft)
    update = f"`tfop snapshot {snapshot.stem.removesuffix('_ops')}`"
    if is_draft:
        print(
            f"{snapshot} is a draft, so any change of the ops passes. When models are saved "
            f"with them, record them with {update}. A release does that too."
        )
        return
    if changes := _breaking_changes(stored, current):
        raise SnapshotError(
            "\n  ".join(
                [f"Models that were saved with the ops of {snapshot} would break:", *changes]
            )
            + "\nKeep the old op and its gradient and add a new one, or give a new attribute a "
            f"default. If no saved model matters yet, accept the change with {update}."
        )
    if stored.definitions != current.definitions:
        print(f"The ops changed, and saved models still load. Record the change with {update}.")
        return
    print(f"The ops match {snapshot}.")
    if added := ", ".join(sorted(current.gradients - stored.gradients)):
        print(f"It does not yet guard the gradient of {added}. Record that with {update}.")


def write(library: Path, snapshot: Path) -> None:
    is_recorded = snapshot.exists() and _DRAFT not in snapshot.read_bytes()
    stored = _stored(snapshot) if is_recorded else Ops([], set())
    current = _current(library, snapshot, bool(stored.gradients))
    if stored == current:
        print(f"{snapshot} is up to date.")
        return
    for change in _breaking_changes(stored, current):
        print(f"warning: this breaks saved models. {change}")
    gradients = "".join(f"{_GRADIENT}{name}\n" for name in sorted(current.gradients))
    definitions = text_format.MessageToString(op_def_pb2.OpList(op=current.definitions))
    # The snapshot is written whole, or not at all.
    with tempfile.TemporaryDirectory(dir=snapshot.parent) as scratch:
        partial = Path(scratch, snapshot.name)
        partial.write_text(_HEADER + gradients + definitions)
        partial.replace(snapshot)
    print(f"Wrote {snapshot}")


if __name__ == "__main__":
    # Bazel names a link to the snapshot, so the file to write may follow the option.
    action, file = (write, sys.argv[4:]) if sys.argv[3:4] == ["--update"] else (check, [])
    try:
        action(Path(sys.argv[1]), Path(*file or [sys.argv[2]]))
    except (SnapshotError, OSError) as error:
        sys.exit(f"error: {error}")
