"""Edits a module's text at the places of its syntax tree's nodes, and leaves the rest alone."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tfop.project.build_edits import span, spliced

Edit = tuple[slice, str]


def replacing(source: bytes, node: ast.expr | ast.stmt, text: str) -> Edit:
    return span(source, node), text


def around(source: bytes, node: ast.expr, before: str, after: str) -> list[Edit]:
    place = span(source, node)
    return [(slice(place.start, place.start), before), (slice(place.stop, place.stop), after)]


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    for place, text in sorted(edits, key=lambda edit: (-edit[0].start, -edit[0].stop)):
        source = spliced(source, place, text)
    return source


def is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def with_statement(source: bytes, text: str, *, after: ast.stmt | None = None) -> bytes:
    """Adds it at the top level. By default, it follows the docstring and the first import."""
    body = ast.parse(source).body
    if any(ast.unparse(each) == text for each in body):
        return source
    if after is None:
        leading = [each for each in body[:1] if ast.get_docstring(ast.Module([each], []))]
        leading += [each for each in body if ast.unparse(each).startswith("from __future__ ")]
        leading += [each for each in body[len(leading) :][:1] if is_import(each)]
        after = next(reversed(leading), None)
    lines = source.splitlines(keepends=True)
    count = (after.end_lineno or 0) if after else 0
    while not after and lines[count:] and lines[count].startswith(b"#"):
        count += 1
    start = len(head := b"".join(lines[:count]))
    gap = "\n" if head and not head.endswith(b"\n") else ""
    return spliced(source, slice(start, start), f"{gap}{text}\n")


def names_of_module(tree: ast.Module, *modules: str) -> set[str]:
    """Returns the variables that hold one of these modules."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            found |= {x.asname or x.name for x in node.names if prefix + x.name in modules}
    return found


def bound_variables(tree: ast.Module) -> set[str]:
    """Returns the names that the module assigns to, or takes as parameters."""
    nodes = list(ast.walk(tree))
    found = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
    return found | {each.arg for each in nodes if isinstance(each, ast.arg)}
