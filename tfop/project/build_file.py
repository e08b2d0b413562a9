"""Reads the plain part of a BUILD file, and refuses the rest by name. It runs none of it."""

from __future__ import annotations

import ast
import io
import os
import shlex
import tokenize
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.project.folders import glob, ignored_folders
from tfop.project.loads import Meaning, loaded, meaning_of
from tfop.project.variables import Origin, origins

Node = ast.expr | ast.stmt | ast.keyword


class NeedsBazel(UserError):
    """The BUILD file may be right, but only Bazel can follow it."""

    def __init__(self, message: str) -> None:
        self.reason = message
        super().__init__(
            f"{message} Build with Bazel: "
            "bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts"
        )


class BuildFile:
    """Evaluates a value only when asked, so targets that make does not build may use anything."""

    def __init__(
        self,
        path: Path,
        *,
        cuda: bool = False,
        source: bytes | None = None,
        root: Path | None = None,
    ) -> None:
        """`source` stands in for the file's content. Without `root`, no .bzl file is read."""
        self.source = path.read_bytes() if source is None else source
        self.path = path
        self._cuda = cuda
        self._root = root
        self._shown = os.path.relpath(path)
        self._values: dict[ast.expr, Any] = {}
        try:
            self.tree = ast.parse(self.source.decode())
        except SyntaxError as error:
            raise UserError(f"{self._shown}:{error.lineno or 1}: {error.msg}. Mend it.") from None
        except ValueError as error:
            raise UserError(f"{self._shown} is not UTF-8 text ({error}). Save it so.") from None

    def error(self, node: Node, message: str) -> UserError:
        return UserError(f"{self._shown}:{node.lineno}: {message}")

    def refuse(self, node: Node, what: str) -> NeedsBazel:
        return NeedsBazel(f"{self._shown}:{node.lineno}: make cannot honour {what}.")

    @cached_property
    def _meanings(self) -> dict[str, Meaning]:
        meanings = {
            name: meaning_of(self._root, self.path.parent, *load)
            if self._root
            else Meaning(load[1])
            for name, load in loaded(self.tree).items()
        }
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                meanings[node.id] = Meaning(node.id, "this file")
        return meanings

    def meaning(self, call: ast.Call) -> Meaning:
        name = ast.unparse(call.func)
        is_from_a_struct = self._meanings.get(name.partition(".")[0], Meaning("")).defined_in
        return self._meanings.get(name, Meaning(name, is_from_a_struct))

    @cached_property
    def _origins(self) -> dict[ast.Name, Origin]:
        return origins(self.tree, lambda call: bool(self.meaning(call).defined_in))

    @cached_property
    def all_calls(self) -> list[ast.Call]:
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Call)]

    @cached_property
    def statements(self) -> list[ast.Call]:
        """The calls that stand by themselves."""
        values = (node.value for node in self.tree.body if isinstance(node, ast.Expr))
        return [value for value in values if isinstance(value, ast.Call)]

    @cached_property
    def _calls_by_function(self) -> dict[str, list[ast.Call]]:
        found = defaultdict(list)
        for call in self.all_calls:
            meaning = self.meaning(call)
            spelling = ast.unparse(call.func) if meaning.defined_in else meaning.name
            for function in {meaning.name, spelling}:
                found[function].append(call)
        return found

    @cached_property
    def _nested_calls(self) -> set[ast.Call]:
        return set(self.all_calls) - set(self.statements)

    def calls(self, function: str) -> list[ast.Call]:
        """Finds it under any name that a `load` gave it, and an author's macro of that name."""
        calls = self._calls_by_function.get(function, [])
        for call in calls:
            if call in self._nested_calls:
                raise self.refuse(call, f"{function} inside a loop or an expression")
        return list(calls)

    def check_is_not_a_macro(self, call: ast.Call) -> None:
        if defined_in := self.meaning(call).defined_in:
            raise self.refuse(call, f"{ast.unparse(call.func)}, which {defined_in} defines")

    def arguments(self, call: ast.Call) -> dict[str, ast.expr]:
        for keyword in call.keywords:
            if keyword.arg is None:
                raise self.refuse(keyword, ast.unparse(keyword))
        if call.args:
            raise self.refuse(call, f"the unnamed argument {ast.unparse(call.args[0])}")
        return {str(keyword.arg): keyword.value for keyword in call.keywords}

    def name_of(self, call: ast.Call) -> str:
        return self.string(self.arguments(call).get("name"))

    def string(self, node: ast.expr | None, default: str = "") -> str:
        if node is None:
            return default
        if not isinstance(value := self._value(node), str):
            raise self.error(node, f"{ast.unparse(node)} must be a string.")
        return value

    def boolean(self, node: ast.expr | None) -> bool:
        value = None if node is None else self._value(node)
        if node and value not in (True, False, None):
            raise self.error(node, f"{ast.unparse(node)} must be True or False, with no quotes.")
        return bool(value)

    def strings(self, node: ast.expr | None) -> list[str]:
        value = [] if node is None else self._value(node)
        if node and not (isinstance(value, list) and all(isinstance(s, str) for s in value)):
            raise self.error(node, f"{ast.unparse(node)} must be a list of strings.")
        return list(value)

    def words(self, node: ast.expr | None) -> list[str]:
        """Splits a list of flags as Bazel does."""
        words = []
        for flag in self.strings(node):
            assert node
            if "$" in flag.replace("$$", ""):
                raise self.refuse(node, f"the make variable in {flag}")
            try:
                words += shlex.split(flag.replace("$$", "$"))
            except ValueError:
                raise self.error(node, f"The flag {flag} has an open quote. Close it.") from None
        return words

    def _value(self, node: ast.expr) -> Any:
        if node not in self._values:
            try:
                self._values[node] = self._evaluate(node)
            except RecursionError:
                raise self.refuse(node, "a value that is built in so many steps") from None
        return self._values[node]

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                if node.lineno in self._joined_strings:
                    raise self.error(node, "Two strings follow each other. Put a comma between.")
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.BinOp(left, ast.Add(), right):
                if isinstance(first := self._value(left), str):
                    return first + self.string(right)
                return self.strings(left) + self.strings(right)
            case ast.Name():
                return self._variable(node)
            case ast.Call():
                return self._call(node)
        raise self.refuse(node, f"the expression {ast.unparse(node)}")

    @cached_property
    def _joined_strings(self) -> set[int]:
        """The lines where Python would join two strings, and Bazel stops."""
        tokens = tokenize.tokenize(io.BytesIO(self.source).readline)
        kept = (token for token in tokens if token.type not in (tokenize.NL, tokenize.COMMENT))
        return {a.start[0] for a, b in pairwise(kept) if a.type == b.type == tokenize.STRING}

    def _call(self, call: ast.Call) -> list[str]:
        self.check_is_not_a_macro(call)
        match self.meaning(call).name:
            case "glob":
                return self._glob(call)
            case "if_cuda" | "if_cuda_is_configured":
                branches = self._bind(call, "if_true", "if_false")
                return self.strings(branches.get("if_true" if self._cuda else "if_false"))
        raise self.refuse(call, f"{ast.unparse(call.func)}()")

    def _bind(self, call: ast.Call, *parameters: str) -> dict[str | None, ast.expr]:
        bound: dict[str | None, ast.expr] = dict(zip(parameters, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg not in parameters:
                raise self.refuse(keyword, f"{ast.unparse(call.func)}({ast.unparse(keyword)})")
            bound[keyword.arg] = keyword.value
        return bound

    def _glob(self, call: ast.Call) -> list[str]:
        bound = self._bind(call, "include", "exclude", "allow_empty")
        patterns = self.strings(bound.get("include")), self.strings(bound.get("exclude"))
        if "?" in "".join(patterns[0] + patterns[1]):
            raise self.refuse(call, "? in a glob")
        try:
            return glob(
                self.path.parent, *patterns, ignored_folders(self._root or self.path.parent)
            )
        except ValueError as error:
            raise self.error(call, f"glob has a bad pattern: {error}.") from None

    def _variable(self, name: ast.Name) -> Any:
        match self._origins.get(name):
            case None if name.id in ("true", "false"):
                raise self.error(name, f"write {name.id.title()}, and not {name.id}.")
            case None:
                raise self.refuse(name, f"{name.id}, which this file does not assign")
            case Origin(ast.Assign([ast.Name()], expression), change):
                value = self._value(expression)
                if not (change and isinstance(value, list)):
                    return value
            case Origin(assignment):
                change = assignment
        shown = ast.unparse(change)[:80]
        raise self.refuse(change, f"the statement {shown}, which may change {name.id}")
