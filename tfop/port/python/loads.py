"""Finds where a library's Python expects its op libraries."""

from __future__ import annotations

import ast
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from tfop.port.python.edits import bound_variables, edited, replacing, with_statement
from tfop.project.checked_loads import loaded_paths

_SAME_PATH = (
    *("abspath", "absolute", "realpath", "resolve", "normpath", "expanduser"),
    *("str", "fspath", "as_posix", "_checked_library"),
)
_JOINS = ("join", "joinpath", "Path", "PurePath")
# Bazel's tests alone have TEST_SRCDIR, so that is no user's choice.
_ENVIRONMENT = re.compile(r"\b(environ|getenv)\b(?!.*TEST_SRCDIR)")
_DEEPEST = 20


@dataclass(frozen=True, eq=False)
class Load:
    """One call that loads an op library."""

    module: Path
    line: int
    expression: ast.expr | None  # It gives the path, unless a caller or a user has a say in that.
    path: Path | None  # It is the file in the project, if the module finds that from __file__.
    names: list[str]  # The file has one of these names. With none, only running could tell.


class _Paths:
    """Works out the usual expressions for a path, and gives None for any other."""

    def __init__(self, module: Path, tree: ast.Module) -> None:
        self._module = module
        self._assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
        self.arguments: dict[str, ast.expr] = {}  # One call gives a function these.
        self._variables = bound_variables(tree) - {"self"}
        blocks = (x for x in ast.walk(tree) if isinstance(x, ast.If | ast.For | ast.Try))
        self._conditional = {node for block in blocks for node in ast.walk(block)}

    def assigned(self, variable: ast.expr) -> ast.expr | None:
        """Returns the variable's value, unless that depends on a condition."""
        name = ast.unparse(variable)
        found = [each for each in self._assignments if ast.unparse(each.targets[0]) == name]
        if len(found) > 1:
            found = [each for each in found if (each.end_lineno or 0) < variable.lineno]
        last = max(found, key=lambda each: each.lineno, default=None)
        return last.value if last and not (found[1:] and last in self._conditional) else None

    def is_fixed(self, node: ast.expr, depth: int = 0) -> bool:
        """Whether it depends on no argument, no condition and no variable of the environment."""
        variables = [
            x for x in ast.walk(node) if isinstance(x, ast.Name) and x.id in self._variables
        ]
        values = [self.assigned(each) for each in variables] if depth < _DEEPEST else [None]
        return not _ENVIRONMENT.search(ast.unparse(node)) and all(
            value and self.is_fixed(value, depth + 1) for value in values
        )

    def value(self, node: ast.expr, depth: int = 0) -> str | None:
        def values(*nodes: ast.expr) -> list[str]:
            found = [self.value(each, depth + 1) for each in nodes] if depth < _DEEPEST else []
            return [] if None in found else [each for each in found if each is not None]

        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name("__file__"):
                return str(self._module)
            case ast.Name(name) if name in self.arguments:
                return next(iter(values(self.arguments[name])), None)
            case ast.Attribute(inner, "parent"):
                return next(map(os.path.dirname, values(inner)), None)
            case ast.Name() | ast.Attribute() if assigned := self.assigned(node):
                return next(iter(values(assigned)), None)
            case ast.FormattedValue(inner):
                return next(iter(values(inner)), None)
            case ast.JoinedStr(parts):
                return "".join(values(*parts)) or None
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                separator = "/" if isinstance(operator, ast.Div) else ""
                return separator.join(values(left, right)) or None
            case ast.BinOp(left, ast.Mod(), right) if both := values(left, right):
                return both[0].replace("%s", both[1]) if both[0].count("%") == 1 else None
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


def _is_library_name(text: str, endings: str = "so") -> bool:
    return bool(re.fullmatch(rf"[^\s%{{}}*]*\w\.({endings})", text))


def _calls_that_reach(tree: ast.Module, node: ast.expr) -> list[dict[str, ast.expr]]:
    """Gives the arguments of each of the module's calls of the function that holds the node."""
    found = []
    for function in (
        x for x in tree.body if isinstance(x, ast.FunctionDef) and node in ast.walk(x)
    ):
        for call in (each for each in ast.walk(tree) if isinstance(each, ast.Call)):
            if ast.unparse(call.func) == function.name:
                names = (each.arg for each in function.args.args)
                keywords = {str(each.arg): each.value for each in call.keywords}
                found.append(dict(zip(names, call.args, strict=False)) | keywords)
    return found or [{}]


def loads_of(root: Path, module: Path, source: bytes) -> list[Load]:
    tree = ast.parse(source)
    paths, found = _Paths(root / module, tree), []
    texts = (Path(str(x.value)).name for x in ast.walk(tree) if isinstance(x, ast.Constant))
    mentioned = sorted(set(filter(_is_library_name, texts)))
    for argument in loaded_paths(tree):
        line = argument.lineno
        match argument:
            case ast.Call(ast.Name("_checked_library"), [inner]):
                argument = inner
        # The module may test the variable too, so that is what must change.
        expression = (isinstance(argument, ast.Name) and paths.assigned(argument)) or argument
        match expression:
            case ast.Call(function, [_, default]) if _ENVIRONMENT.search(ast.unparse(function)):
                expression = default
        replaceable = expression if paths.is_fixed(expression) else None
        for arguments in [{}] if replaceable else _calls_that_reach(tree, argument):
            paths.arguments = arguments
            path = Path(os.path.normpath(paths.value(expression) or ""))
            is_anchored = path.suffix == ".so" and path.is_relative_to(root)
            anchored = path.relative_to(root) if is_anchored else None
            is_known = _is_library_name(path.name, "so|dylib|dll")
            names = [f"{path.stem}.so"] if is_known else mentioned
            found.append(Load(module, line, replaceable, anchored, names))
        paths.arguments = {}
    return found


def with_paths(source: bytes, paths: dict[Load, str]) -> bytes:
    """Makes each load take its path, which starts at the module's own folder."""
    edits = {}
    for load, path in paths.items():
        name = json.dumps(path, ensure_ascii=False)
        assert load.expression
        edits[load.expression] = f"os.path.join(os.path.dirname(os.path.abspath(__file__)), {name})"
    if not edits:
        return source
    source = edited(source, (replacing(source, *each) for each in edits.items()))
    if not re.search(rb"\bimp\.", source):  # It found extension modules, and Python has lost it.
        source = re.sub(rb"(?m)^import imp\r?\n", b"", source)
    return with_statement(source, "import os")
