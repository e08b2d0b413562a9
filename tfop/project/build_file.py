"""Reads the plain part of a BUILD file, and refuses the rest by name. It runs none of it."""

from __future__ import annotations

import ast
import os
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError

BUILD_FILE_NAMES = ("BUILD.bazel", "BUILD")  # In Bazel's order of preference.


class NeedsBazel(UserError):
    """The BUILD file may be right, but only Bazel can follow it."""


def build_file_in(folder: Path) -> Path | None:
    return next((folder / name for name in BUILD_FILE_NAMES if (folder / name).is_file()), None)


def glob(folder: Path, include: list[str], exclude: list[str]) -> list[str]:
    """As Bazel's glob: files only, and none from a folder that has its own BUILD file."""

    def matches(patterns: list[str]) -> set[Path]:
        # To pathlib, a trailing ** means folders alone.
        patterns = [f"{pattern}/*" if pattern.endswith("**") else pattern for pattern in patterns]
        return {path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}

    files = [path.relative_to(folder) for path in matches(include) - matches(exclude)]
    return sorted(
        str(file)
        for file in files
        if not any(build_file_in(folder / parent) for parent in file.parents[:-1])
    )


class BuildFile:
    """Evaluates a value only when asked, so targets that make does not build may use anything."""

    def __init__(self, path: Path, *, cuda: bool = False, source: bytes | None = None) -> None:
        """`source` stands in for the file's content."""
        self.source = path.read_bytes() if source is None else source
        self.path = path
        self._cuda = cuda
        self._shown = os.path.relpath(path)
        try:
            self.tree = ast.parse(self.source.decode())
        except SyntaxError as error:
            raise UserError(f"{self._shown}:{error.lineno or 1}: {error.msg}. Mend it.") from None
        except ValueError as error:
            raise UserError(f"{self._shown} is not UTF-8 text ({error}). Save it so.") from None

    def error(self, node: ast.expr | ast.stmt | ast.keyword, message: str) -> UserError:
        return UserError(f"{self._shown}:{node.lineno}: {message}")

    def refuse(self, node: ast.expr | ast.stmt | ast.keyword, what: str) -> NeedsBazel:
        return NeedsBazel(
            f"{self._shown}:{node.lineno}: make cannot honour {what}. Build with Bazel: "
            "bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts"
        )

    def calls(self, function: str) -> list[ast.Call]:
        plain = [node.value for node in self.tree.body if isinstance(node, ast.Expr)]
        calls = [
            node
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Call) and ast.unparse(node.func) == function
        ]
        for call in calls:
            if call not in plain:
                raise self.refuse(call, f"{function} inside a loop or an expression")
        return calls

    def arguments(self, call: ast.Call) -> dict[str, ast.expr]:
        for keyword in call.keywords:
            if keyword.arg is None:
                raise self.refuse(keyword, ast.unparse(keyword))
        if call.args:
            raise self.refuse(call, f"the unnamed argument {ast.unparse(call.args[0])}")
        return {str(keyword.arg): keyword.value for keyword in call.keywords}

    def name_of(self, call: ast.Call) -> str:
        return self.string(self.arguments(call).get("name", ast.Constant("")))

    def string(self, node: ast.expr) -> str:
        value = self._evaluate(node)
        if not isinstance(value, str):
            raise self.error(node, f"{ast.unparse(node)} must be a string.")
        return value

    def boolean(self, node: ast.expr) -> bool:
        return bool(self._evaluate(node))

    def strings(self, node: ast.expr | None) -> list[str]:
        value = [] if node is None else self._evaluate(node)
        if node and not (isinstance(value, list) and all(isinstance(s, str) for s in value)):
            raise self.error(node, f"{ast.unparse(node)} must be a list of strings.")
        return list(value)

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._evaluate(item) for item in items]
            case ast.BinOp(left, ast.Add(), right):
                if isinstance(first := self._evaluate(left), str):
                    return first + self.string(right)
                return self.strings(left) + self.strings(right)
            case ast.Name():
                return self._variable(node)
            case ast.Call(ast.Name("glob")):
                return self._glob(node)
            case ast.Call(ast.Name("if_cuda" | "if_cuda_is_configured")):
                branches = self._bind(node, "if_true", "if_false")
                return self.strings(branches.get("if_true" if self._cuda else "if_false"))
            case ast.Call(function):
                raise self.refuse(node, f"{ast.unparse(function)}()")
        raise self.refuse(node, f"the expression {ast.unparse(node)}")

    def _bind(self, call: ast.Call, *parameters: str) -> dict[str | None, ast.expr]:
        bound: dict[str | None, ast.expr] = dict(zip(parameters, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg not in parameters:
                raise self.refuse(keyword, f"{ast.unparse(call.func)}({ast.unparse(keyword)})")
            bound[keyword.arg] = keyword.value
        return bound

    def _glob(self, call: ast.Call) -> list[str]:
        bound = self._bind(call, "include", "exclude", "allow_empty")
        try:
            patterns = self.strings(bound.get("include")), self.strings(bound.get("exclude"))
            return glob(self.path.parent, *patterns)
        except (ValueError, NotImplementedError) as error:
            raise self.error(call, f"glob has a bad pattern: {error}.") from None

    def _variable(self, name: ast.Name) -> Any:
        earlier = [node for node in self.tree.body if (node.end_lineno or 0) < name.lineno]
        for statement in reversed(earlier):
            match statement:
                case ast.Assign([ast.Name(name.id)], value):
                    return self._evaluate(value)
                case (
                    ast.AugAssign(ast.Name(name.id))
                    | ast.Assign([ast.Subscript(ast.Name(name.id))])
                    | ast.Expr(ast.Call(ast.Attribute(ast.Name(name.id))))
                ):
                    raise self.refuse(statement, f"the statement {ast.unparse(statement)}")
        raise self.refuse(name, f"{name.id}, which this file does not assign")
