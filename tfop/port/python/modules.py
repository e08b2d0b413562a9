"""The library's Python modules, and which of them each one imports."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from tfop.port.cpp import Note
from tfop.port.library import OldLibrary
from tfop.port.python import python2
from tfop.project import runtime

_NEVER_THE_LIBRARYS = {*sys.stdlib_module_names, "keras", "numpy", "pytest", "scipy", "tensorflow"}


@dataclass(frozen=True)
class Import:
    """`import name`, or one `member` of `from name import ...`."""

    name: str
    member: str
    level: int
    file: Path | None  # It is the library's module that `name`, or else the member, means.
    means_member: bool = False
    is_certain: bool = True  # It is in no function, and under no condition.

    @property
    def written(self) -> str:
        return f"{self.name}.{self.member}" if self.means_member else self.name


def parts_of(module: Path) -> tuple[str, ...]:
    return module.parent.parts if module.stem == "__init__" else module.with_suffix("").parts


def _tree(source: bytes) -> ast.Module:
    """Of Python 2, it reads the imports alone, which takes far less time than a conversion."""
    with suppress(SyntaxError, ValueError):
        return python2.parse(source)
    body: list[ast.stmt] = []
    for indent, line in re.findall(
        rb"(?m)^([ \t]*)((?:import|from) (?:\([^)]*\)|[^\r\n;])*)", source
    ):
        with suppress(SyntaxError, ValueError):
            body += ast.parse(b"if 1: " + line if indent else line).body
    return ast.Module(body, [])


class Modules:
    def __init__(self, library: OldLibrary, root_name: str) -> None:
        """`root_name` is what the project's root is called, where an import names it."""
        self._library, self._root_name = library, root_name
        self.files = [
            path
            for path in library.files
            if path.suffix == ".py" and not runtime.is_copy(path) and path.name != "setup.py"
        ]
        self.notes: list[Note] = []
        self._by_parts = {parts_of(path): path for path in self.files}
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for parts, path in self._by_parts.items():
            for start in range(len(parts) + 1):
                self._by_ending[(root_name, *parts)[start:]].append(path)
        self.text = cache(library.read)
        self.as_python3 = cache(self._as_python3)
        self.imports = cache(self._imports)

    def _as_python3(self, module: Path) -> bytes | None:
        try:
            return python2.as_python3(self.text(module))
        except (SyntaxError, ValueError) as error:
            message = f"No Python can read this file ({error}). Mend it, and port again."
            self.notes.append(Note(module, getattr(error, "lineno", None) or 1, message))
            return None

    def _find(self, importer: Path, parts: tuple[str, ...], level: int) -> Path | None:
        if parts[:1] == ("__init__",):  # A script beside that file can import it so.
            parts, level = parts[1:], 1
        if level:
            folder = importer.parent.parts[: len(importer.parts) - level]
            return self._by_parts.get((*folder, *parts))
        if (parts[0] in _NEVER_THE_LIBRARYS and len(parts) == 1) or parts[0] == "tensorflow":
            return None

        def is_reached(module: Path) -> bool:
            start = Path(*parts_of(module)[: -len(parts)])
            is_a_package = self._library.changes.exists(start / "__init__.py")
            is_absolute = b"absolute_import" in self.text(
                importer
            ) and b"__main__" not in self.text(importer)
            if start == importer.parent and is_a_package and is_absolute:
                return False
            return module != importer and (
                start in importer.parents or not is_a_package or b"sys.path" in self.text(importer)
            )

        def nearness(module: Path) -> tuple[int, int]:
            return len(os.path.commonpath([module.parent, importer.parent])), -len(module.parts)

        return max(filter(is_reached, self._by_ending.get(parts, [])), key=nearness, default=None)

    def meaning(self, importer: Path, name: str, member: str = "", level: int = 0) -> Import:
        parts = tuple(filter(None, name.split(".")))
        if member and (file := self._find(importer, (*parts, member), level)):
            return Import(name, member, level, file, means_member=True)
        return Import(name, member, level, self._find(importer, parts, level))

    def _imports(self, module: Path) -> list[Import]:
        tree, found = _tree(self.text(module)), []
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                meanings = [self.meaning(module, each.name) for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                name = node.module or ""
                meanings = [self.meaning(module, name, x.name, node.level) for x in node.names]
            else:
                continue
            found += [replace(each, is_certain=node in tree.body) for each in meanings]
        return found

    def imported_by(self, module: Path) -> set[Path]:
        return {each.file for each in self.imports(module) if each.file}

    def closure(self, modules: Iterable[Path]) -> set[Path]:
        """Returns these, and the library's modules that run when one of them is imported."""
        found, pending, known = set(), list(modules), set(self.files)
        while pending:
            if (module := pending.pop()) not in found:
                found.add(module)
                packages = (folder / "__init__.py" for folder in module.parents[:-1])
                pending += [*self.imported_by(module), *known.intersection(packages)]
        return found
