"""Finds the assignment that gives a BUILD file's variable its value, and what may change that."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

_CHANGING_METHODS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}


class Origin(NamedTuple):
    assignment: ast.stmt  # The last statement that binds the name.
    change: ast.stmt | None  # This one may have changed its list in place, under any name.


def _names(node: ast.AST) -> list[ast.Name]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Name)]


def _shared(node: ast.AST) -> Iterator[ast.Name]:
    """The variables whose lists a node may hand on. A sum is a new list."""
    for parent in ast.walk(node):
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.Name) and not isinstance(parent, ast.BinOp):
                yield child


def _changed(statement: ast.stmt, is_own_macro: Callable[[ast.Call], bool]) -> Iterator[ast.Name]:
    for node in ast.walk(statement):
        match node:
            case ast.AugAssign(target) | ast.Subscript(target, ctx=ast.Store()):
                yield from _names(target)
            case ast.Attribute(_, method) if method in _CHANGING_METHODS:
                yield from _names(statement)  # A loop's variable may stand for any of them.
            case ast.Call() if is_own_macro(node):
                is_whole = isinstance(statement, ast.Expr) and statement.value is node
                yield from _shared(node) if is_whole else _names(statement)


def origins(tree: ast.Module, is_own_macro: Callable[[ast.Call], bool]) -> dict[ast.Name, Origin]:
    """The origin of each use of a variable that the file has assigned by then."""
    found = {}
    assignments: dict[str, ast.stmt] = {}
    # A list is known by the assignment that made it, and several variables may hold it.
    lists_of: dict[str, set[ast.stmt]] = defaultdict(set)
    changes: dict[ast.stmt, ast.stmt] = {}
    for statement in tree.body:
        for name in _changed(statement, is_own_macro):
            changes |= dict.fromkeys(lists_of[name.id], statement)
        for use in _names(statement):
            if use.id in assignments:
                change = next((changes[each] for each in lists_of[use.id] if each in changes), None)
                found[use] = Origin(assignments[use.id], change)
        match statement:
            case ast.Assign([target, *_]) | ast.AugAssign(target):
                given = (name.id for name in _shared(statement) if isinstance(name.ctx, ast.Load))
                lists = {statement, *(each for name in given for each in lists_of[name])}
                for name in _names(target.value if isinstance(target, ast.Subscript) else target):
                    assignments[name.id], lists_of[name.id] = statement, lists
    return found
