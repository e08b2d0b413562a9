"""Replaces what NumPy has removed. ruff knows the names."""

from __future__ import annotations

import ast
import subprocess
from collections.abc import Iterator

from ruff import find_ruff_bin

from tfop.port.python.edits import Edit, around, edited, names_of_module

_OPTIONS = ("--isolated", "--no-cache", "--select=NPY001,NPY003,NPY201", "--fix-only", "--quiet")


def _is_ragged(items: list[ast.expr]) -> bool:
    """Whether the lists among these items, or those at some depth in them, differ in length."""
    lists = [each.elts for each in items if isinstance(each, ast.List | ast.Tuple)]
    inner = [item for each in lists for item in each]
    if any(isinstance(item, ast.Starred) for item in inner):
        return False
    return len(set(map(len, lists))) > 1 or (bool(inner) and _is_ragged(inner))


def _ragged_arrays(source: bytes) -> Iterator[Edit]:
    """NumPy 1 made an array of objects of such lists by itself."""
    names = names_of_module(tree := ast.parse(source), "numpy")
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Name(owner), "array" | "asarray"), [value], []):
                if owner in names and _is_ragged([value]):
                    yield from around(source, value, "", ", dtype=object")


def upgraded(source: bytes) -> bytes:
    if b"numpy" not in source:
        return source
    source = edited(source, _ragged_arrays(source))
    command = [find_ruff_bin(), "check", *_OPTIONS, "--stdin-filename=module.py", "-"]
    return subprocess.run(command, input=source, capture_output=True).stdout or source
