"""Decides which modules the wheel holds, and by which names they are then imported."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from tfop.port.library import OldLibrary, is_test
from tfop.port.python.edits import Edit, edited, replacing
from tfop.port.python.modules import Import, Modules, parts_of
from tfop.project.build_edits import span

_INIT = "__init__.py"


class Shipping:
    def __init__(self, library: OldLibrary, modules: Modules, root_package: str) -> None:
        """`root_package` is the name of the package that the project's root is, if it is one."""
        self._library, self._modules = library, modules
        self.root_package = root_package

    def top_of(self, path: Path) -> Path | None:
        """Returns the outermost package that holds the file, or None for a loose one."""
        if self.root_package:
            return Path()
        packages = [
            each for each in path.parents[:-1] if self._library.changes.exists(each / _INIT)
        ]
        return packages[-1] if packages else None

    def place_of(self, path: Path) -> Path:
        """Returns where the file lies in the wheel."""
        if self.root_package:
            return self.root_package / path
        return path.relative_to((self.top_of(path) or path).parent)

    def name_of(self, module: Path) -> str:
        return ".".join(parts_of(self.place_of(module)))

    def mend_packages(self, loader: Path) -> None:
        """Makes the loader's packages those that the library's own imports take it to be in."""
        changes, modules = self._library.changes, self._modules
        folders = loader.parents if self.root_package else loader.parents[:-1]
        uses = [
            (importer, each)
            for importer in modules.files
            if loader.parent.name.encode() in modules.text(importer)
            or importer.parent == loader.parent
            for each in modules.imports(importer)
            if each.file and each.file.parent == loader.parent
        ]
        # Each of these counts the folders that an import names, above a module beside the loader.
        depths = [
            each.written.count(".") + (each.file is not None and each.file.name == _INIT)
            for importer, each in uses
            if not each.level and each.name != "__init__"
        ]
        is_relative = any(x.level for _, x in uses) or any(x.level for x in modules.imports(loader))
        needed = max([*depths, int(is_relative or loader.name == _INIT)])
        if needed and not self.root_package:
            for folder in folders[needed:] if depths else []:
                if (stray := changes.read(folder / _INIT)) is not None and not stray.strip():
                    changes.remove(folder / _INIT)
        top = self.top_of(loader)
        for number, folder in enumerate(folders):
            is_inside = number < needed or (top is not None and folder.is_relative_to(top))
            if (
                is_inside
                and (folder.name or "root").isidentifier()
                and not changes.exists(folder / _INIT)
            ):
                changes.write(folder / _INIT, b"")

    def modules_for(self, loaders: set[Path]) -> set[Path]:
        """Returns the loaders, their packages, the modules that wrap them, and what all import."""
        modules = self._modules
        found = set(loaders)
        for _ in range(2):  # A layer imports a wrapper, which imports the loader.
            found |= {
                each
                for each in modules.files
                if any(each.parent == x.parent for x in modules.imported_by(each) & found)
                and not (is_test(each) or b"__main__" in modules.text(each))
            }
        found = modules.closure(found)
        tops = {top for top in map(self.top_of, found) if top is not None}
        found |= {x for x in modules.files if any(map(x.is_relative_to, tops)) and not is_test(x)}
        return set(filter(self._library.changes.exists, found))

    def _renamed(self, meaning: Import, shipped: set[Path]) -> str | None:
        """Returns what must stand in place of `meaning.name`, if that is another name."""
        if meaning.level or meaning.file not in shipped:
            return None
        assert meaning.file
        name = self.name_of(meaning.file)
        name = name.rpartition(".")[0] if meaning.means_member else name
        return name if name.endswith(f".{meaning.name}") or meaning.name == "__init__" else None

    def _import_edits(self, module: Path, source: bytes, shipped: set[Path]) -> Iterator[Edit]:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom) and node.module:
                meaning = self._modules.meaning(module, node.module, node.names[0].name, node.level)
                if name := self._renamed(meaning, shipped):
                    start = source.index(node.module.encode(), span(source, node).start + 4)
                    yield slice(start, start + len(node.module)), name
            elif isinstance(node, ast.Import):
                meanings = (self._modules.meaning(module, each.name) for each in node.names)
                names = [self._renamed(each, shipped) for each in meanings]
                if any(names):
                    statements = map(_import_statement, node.names, names)
                    yield replacing(source, node, "; ".join(statements))

    def with_full_imports(self, module: Path, source: bytes, shipped: set[Path]) -> bytes:
        """Python 2, a script's folder and edits of sys.path let an import leave out packages."""
        return edited(source, self._import_edits(module, source, shipped))


def _import_statement(alias: ast.alias, name: str | None) -> str:
    if not name:
        return f"import {ast.unparse(alias)}"
    if alias.asname:
        return f"import {name} as {alias.asname}"
    first, dot, _ = alias.name.partition(".")
    binding = f"from {name.removesuffix(f'.{alias.name}')} import {first}"
    return f"import {name}; {binding}" if dot else binding
