"""Makes an __init__.py that exists already export one more op."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.build_edits import span, spliced, text_of


def _is_op_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.module or "").startswith("python.ops.")


def _bound_names(tree: ast.Module) -> set[str]:
    names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not node.col_offset:
            names.add(node.id)
    return names


def _listed_in_all(source: bytes, name: str) -> bytes:
    """Extends the last list that is assigned or added to __all__."""
    lists = [
        node.value
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assign | ast.AugAssign)
        and re.match(r"__all__ \+?= ", ast.unparse(node))
        and isinstance(node.value, ast.List | ast.Tuple)
    ]
    if not lists or not lists[-1].elts:
        return source
    return _inserted(source, lists[-1], lists[-1].elts, f'"{name}"')


def _inserted(
    source: bytes, whole: ast.expr | ast.stmt, items: Sequence[ast.expr | ast.alias], text: str
) -> bytes:
    """Puts `text` among the sorted items of `whole`, on a line of its own if they have theirs."""
    later = [item for item in items if text_of(source, item).strip("\"'") > text.strip('"')]
    beside = later[0] if later else items[-1]
    gap = " " if beside.lineno == whole.lineno else "\n" + " " * beside.col_offset
    at = span(source, beside).start if later else span(source, beside).stop
    return spliced(source, slice(at, at), f"{text},{gap}" if later else f",{gap}{text}")


def _with_import(source: bytes, tree: ast.Module, module: str, name: str) -> bytes:
    blocks = [tree.body]
    if not module.endswith("_functions"):  # A wrapper needs TensorFlow, which an `if` may test for.
        blocks = [*(node.body for node in tree.body if isinstance(node, ast.If)), tree.body]
    block = next((each for each in blocks if any(map(_is_op_import, each))), tree.body)
    imports = [node for node in block if _is_op_import(node)]
    same = [x for x in imports if isinstance(x, ast.ImportFrom) and x.module == module]
    if any(node.names[0].name == "*" for node in same):
        return source
    if same and "__all__" in _bound_names(tree):  # A linter wants one import from each module.
        return _inserted(source, same[0], same[0].names, name)
    line = f"from .{module} import {name}"
    line += "" if "__all__" in _bound_names(tree) else f" as {name}"  # Marks it as exported.
    head = block[: block.index(imports[0])] if imports else block
    if not all(isinstance(x, ast.Expr | ast.Import | ast.ImportFrom) for x in head):
        line += "  # noqa: E402"
    if later := [node for node in imports if ast.unparse(node) > line]:
        at, text = span(source, later[0]).start, f"{line}\n{' ' * later[0].col_offset}"
    elif imports:
        end, indent = span(source, imports[-1]).stop, " " * imports[-1].col_offset
        at, text = end + len(re.split(rb"[\r\n]", source[end:])[0]), f"\n{indent}{line}"
    else:  # The import goes last, as the op's Python may come to import from this package.
        source, gap = source.rstrip(), "\n" * (2 + line.endswith("E402"))
        at, text = len(source), f"{gap}{line}\n" if source else f"{line}\n"
    return spliced(source, slice(at, at), text)


def with_export(path: Path, source: bytes, module: str, name: str) -> bytes:
    """`module` lies in python/ops, and has the function `name`."""
    source = source.removeprefix(b"\xef\xbb\xbf")
    try:
        tree = ast.parse(source.decode())
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{path} cannot be read ({error}). Mend it, and try again.") from None
    if name in _bound_names(tree):
        raise UserError(f"{path} has a {name} already. Choose another name for the op.")
    return _listed_in_all(_with_import(source, tree, f"python.ops.{module}", name), name)
