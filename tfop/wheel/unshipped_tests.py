"""Tells a test from a module that is only named like one, such as t_test.py."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

_TEST_LIBRARIES = {"absltest", "googletest", "hypothesis", "pytest", "tfop", "unittest"}


def _tree(source: Path) -> ast.Module:
    try:
        return ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):  # It may be for a newer Python.
        return ast.Module([], [])


def _imported_words(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            yield from node.name.split(".")
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from node.module.split(".")


def _looks_like_a_test(tree: ast.Module) -> bool:
    if _TEST_LIBRARIES.intersection(_imported_words(tree)):
        return True
    for node in tree.body:
        match node:
            case ast.ClassDef(bases=bases) if any("TestCase" in ast.unparse(b) for b in bases):
                return True
            case ast.ClassDef(name) | ast.FunctionDef(name) if name.lower().startswith("test"):
                if any(isinstance(inner, ast.Assert) for inner in ast.walk(node)):
                    return True
    return False


def tests_among(files: dict[Path, Path], data: Collection[Path] = ()) -> set[Path]:
    """NAME_test.py is a test if it looks like one, is no `data`, and no module imports it."""
    named = {path for path in files if path.name.endswith("_test.py")}
    of_ops = {path for path in named if path.match("python/ops/*_ops_test.py")}
    tests = {path for path in named - of_ops - {*data} if _looks_like_a_test(_tree(files[path]))}
    if tests:
        modules = [path for path in files.keys() - tests - of_ops if path.suffix == ".py"]
        imported = {word for path in modules for word in _imported_words(_tree(files[path]))}
        tests = {path for path in tests if path.stem not in imported}
    return tests | of_ops
