"""Finds which statements of a script a call needs, and removes the others."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from tfop.project.build_edits import span

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# A call such as os.remove() does not change what the rest of the script reads of the module.
_MODULES = {"os", "shutil", "subprocess", "sys"}


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes that run with it, which the body of a function or a class does not."""
    yield node
    if not isinstance(node, (*_DEFINITIONS, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from _own_nodes(child)


def _names(node: ast.AST) -> set[str]:
    """Returns the variables that it reads."""
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    found = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    if isinstance(node, _DEFINITIONS):
        found -= {each.id for each in names if isinstance(each.ctx, ast.Store)}
        found -= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return found


def changed_by(statement: ast.stmt) -> set[str]:
    """Returns the variables that it binds, or may change in place. "*" stands for any."""
    found = set()
    for node in _own_nodes(statement):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                found.add(name)
            case ast.alias(name, other):
                found.add(other or name.partition(".")[0])
            case ast.Subscript(inner, _, ast.Store()) | ast.Attribute(inner, _, ast.Store()):
                found |= _names(inner) - _MODULES
            case ast.Expr(ast.Call(function)) if re.fullmatch(
                r"exec|os\.chdir|sys\.path\.\w+|.*\.exec_module", ast.unparse(function)
            ):
                found.add("*")
            case ast.Expr(ast.Call(ast.Attribute(inner))):
                found |= _names(inner) - _MODULES
            case ast.Expr(ast.Call(ast.Name(name), arguments)) if name != "print":
                found |= {each.id for each in arguments if isinstance(each, ast.Name)}
    return found


def _around(call: ast.Call, block: list[ast.stmt]) -> tuple[list[ast.stmt], set[str]]:
    """Returns the statements beside those that lead to the call, and what the latter read."""
    others: list[ast.stmt] = []
    needed: set[str] = set()
    for statement in block:
        if call not in ast.walk(statement):
            others.append(statement)
            continue
        for child in ast.iter_child_nodes(statement):
            if isinstance(child, ast.stmt):
                beside, read = _around(call, [child])
                others, needed = others + beside, needed | read
            else:
                needed |= _names(child)
        if isinstance(statement, ast.FunctionDef):  # Whatever calls it leads there too.
            needed.add(f"{statement.name}()")
    return others, needed


def _needed_for(names: set[str], statements: list[ast.stmt]) -> list[ast.stmt]:
    found: list[ast.stmt] = []

    def is_needed(statement: ast.stmt) -> bool:
        calls = {f"{name}()" for name in _names(statement)}
        is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
        return is_future or bool((changed_by(statement) | calls) & {*names, "*"})

    while statement := next((s for s in statements if s not in found and is_needed(s)), None):
        found.append(statement)
        names = names | _names(statement)
    return found


def split_by_need(
    tree: ast.Module, call: ast.Call, is_unwanted: Callable[[ast.stmt], bool]
) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Splits the statements beside the call into those that it may need, and the others.

    A function of the script's own may change anything. So a statement that only calls one is
    needed too, unless that leads to an unwanted one.
    """
    beside, names = _around(call, tree.body)
    needed = _needed_for(names, beside)
    functions = {each.name for each in beside if isinstance(each, ast.FunctionDef)}
    for statement in beside:
        alone = (node.value for node in _own_nodes(statement) if isinstance(node, ast.Expr))
        if any(
            isinstance(each, ast.Call) and ast.unparse(each.func) in functions for each in alone
        ):
            more = [statement, *_needed_for(_names(statement), beside)]
            if not any(map(is_unwanted, more)):
                needed += more
    return needed, [each for each in beside if each not in needed]


def without_statements(source: bytes, statements: list[ast.stmt]) -> bytes:
    """Docstrings and comments stay, as they may hold the licence."""
    blocks = (
        getattr(n, part, [])
        for n in ast.walk(ast.parse(source))
        for part in ("body", "orelse", "finalbody")
    )
    starts = [
        [(s.lineno, s.col_offset) for s in block] for block in blocks if isinstance(block, list)
    ]
    leaving = {(s.lineno, s.col_offset): s for s in statements if not _is_docstring(s)}
    last_of_its_block = {block[0] for block in starts if block and leaving.keys() >= set(block)}
    for start, statement in sorted(leaving.items(), reverse=True):
        place = span(source, statement)
        head, tail = source[: place.start], source[place.stop :]
        for decorator in getattr(statement, "decorator_list", [])[:1]:
            head = source[: span(source, decorator).start].rpartition(b"@")[0]
        rest = re.match(rb"[ \t]*(#.*)?\r?(\n|\Z)", tail)
        if rest and head.rstrip(b" \t")[-1:] in (b"", b"\n") and start not in last_of_its_block:
            source = head.rstrip(b" \t") + tail[rest.end() :]
        else:
            source = head + b"pass" + tail
    return source


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
