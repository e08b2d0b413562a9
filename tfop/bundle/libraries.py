"""Finds the portable libraries that define a model's ops."""

from __future__ import annotations

import filecmp
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfop.base.errors import UserError
from tfop.doctor import elf, linking
from tfop.doctor.installed import Installed
from tfop.doctor.records import recorded_ops

_HOW_TO_NAME = "or name its file with --library"


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if not path.is_file() or not (ops := recorded_ops(path)):
            raise UserError(
                f"--library is {path}, which is no library with a build record beside it. Name a "
                "file such as my_op/python/ops/_my_op_ops.so."
            )
        found |= dict.fromkeys(ops, path.absolute())
    return found


def _provider(op: str, installed: Installed) -> Path:
    found = [each.path for each in installed.recorded if op in each.ops]
    if not found:
        raise UserError(
            f"The model uses the op {op}, but no library that tfop has built defines it. Install "
            f"or build its package, {_HOW_TO_NAME}. If the op is TensorFlow's own, pass the "
            "--python that saved the model."
        )
    _check_can_be_preloaded(found[0], op)
    if other := next((x for x in found if not filecmp.cmp(x, found[0], shallow=False)), None):
        raise UserError(
            f"Both {found[0]} and {other} define the op {op}, and they differ. Remove one, "
            f"{_HOW_TO_NAME}."
        )
    return found[0]


def _check_can_be_preloaded(path: Path, op: str) -> None:
    library = elf.read(path)
    if linking.uses_cpp_api(library):
        raise UserError(
            f"{op} is a native op, in {path}. TensorFlow Serving has another form of C++'s "
            "strings, so it can load only portable ops. Write the op as one, or build it into "
            "the server."
        )
    if any(name.startswith("TF_") for name in library.undefined):
        raise UserError(
            f"An earlier tfop has built {path}, and it would stop the shell that starts the "
            "server. Build it again with this one."
        )


def libraries_of(ops: Iterable[str], installed: Installed, named: Sequence[Path]) -> list[Path]:
    """A library that is named wins over those that are installed."""
    given = _named(named)
    found: list[Path] = []
    for op in sorted(ops):
        if any(op in recorded_ops(each) for each in found):
            continue
        if op in given:
            _check_can_be_preloaded(given[op], op)
        found.append(given.get(op) or _provider(op, installed))
    return found
