"""Finds where a library's Python expects its op libraries."""

from __future__ import annotations

import ast
import os
from pathlib import Path

from tfop.project.checked_loads import loaded_paths

_SAME_PATH = (
    *("abspath", "absolute", "realpath", "resolve", "normpath", "expanduser"),
    *("str", "fspath", "as_posix", "_checked_library"),
)
_JOINS = ("join", "joinpath", "Path", "PurePath")
_DEEPEST = 20


class _Paths:
    """Works out the usual expressions for a path, and gives None for any other."""

    def __init__(self, module: Path, tree: ast.Module) -> None:
        self._module = module
        assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
        self._variables = {ast.unparse(each.targets[0]): each.value for each in assignments}

    def value(self, node: ast.expr, depth: int = 0) -> str | None:
        def values(*nodes: ast.expr) -> list[str]:
            found = [self.value(each, depth + 1) for each in nodes] if depth < _DEEPEST else []
            return [] if None in found else [each for each in found if each is not None]

        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name("__file__"):
                return str(self._module)
            case ast.Attribute(inner, "parent"):
                return next(map(os.path.dirname, values(inner)), None)
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self._variables:
                return next(iter(values(self._variables[ast.unparse(node)])), None)
            case ast.FormattedValue(inner):
                return next(iter(values(inner)), None)
            case ast.JoinedStr(parts):
                return "".join(values(*parts)) or None
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                separator = "/" if isinstance(operator, ast.Div) else ""
                return separator.join(values(left, right)) or None
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, values(*arguments))
            case ast.Call(ast.Attribute(receiver, name), arguments):
                return self._call(name, values(receiver, *arguments) or values(*arguments))
        return None

    def _call(self, function: str, arguments: list[str]) -> str | None:
        if function == "get_data_files_path":
            return str(self._module.parent)
        if not arguments:
            return None
        if function == "get_path_to_datafile":
            return str(self._module.parent / arguments[0])
        if function == "with_name":
            return os.path.join(os.path.dirname(arguments[0]), arguments[-1])
        if function == "dirname":
            return os.path.dirname(arguments[0])
        return os.path.join(*arguments) if function in _JOINS + _SAME_PATH else None


def libraries_of(root: Path, module: Path, source: bytes) -> list[tuple[int, Path | None]]:
    """Gives the line of each load, and its library unless only running the module could tell."""
    tree = ast.parse(source)
    paths, found = _Paths(root / module, tree), []
    for argument in loaded_paths(tree):
        # A relative path is taken to start at the module, as for a script that runs there.
        path = Path(os.path.normpath(root / module.parent / (paths.value(argument) or "")))
        is_known = path.suffix == ".so" and path.is_relative_to(root)
        found.append((argument.lineno, path.relative_to(root) if is_known else None))
    return found
