"""The files of the library that is being ported, and what its C++ says of itself."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.port import cpp
from tfop.project.folders import holds_sources, ignored_folders
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, HEADER_SUFFIXES, PROTO_SUFFIX
from tfop.project.sources import source_files

BACKUP = Path(".before-port")
SOURCE_SUFFIXES = {*CPP_SUFFIXES, C_SUFFIX, ".cu"}
_CODE_SUFFIXES = {*SOURCE_SUFFIXES, *HEADER_SUFFIXES}
# A larger file is data, which no build reads.
_LARGEST_SOURCE = 4 << 20


def is_test(path: Path) -> bool:
    stem = path.name.partition(".")[0]
    return bool(re.search(r"(^|_)(unit)?tests?$|^tests?_|[a-z]Tests?$", stem))


def _is_small(file: Path) -> bool:
    return not file.exists() or file.stat().st_size <= _LARGEST_SOURCE


@dataclass(frozen=True)
class OldLibrary:
    """Its paths are relative to the root of `changes`, and its files are as those leave them."""

    changes: Changes
    path: Path  # This is a folder, or one source.
    added: list[Path] = field(default_factory=list)

    @cached_property
    def listed(self) -> list[Path]:
        """These files were there before the changes."""
        root = self.changes.root
        folder = self.path if (root / self.path).is_dir() else self.path.parent
        if folder != self.path:  # A source brings its headers.
            beside = (path.relative_to(root) for path in (root / folder).iterdir())
            return sorted({self.path, *(p for p in beside if p.suffix in HEADER_SUFFIXES)})
        ignored = ignored_folders(root)
        return [
            path
            for path in source_files(root)
            if path.is_relative_to(folder)
            and (not (root / path).is_symlink() or self._links_to_a_source(path))
            and all(holds_sources(root / p) and root / p not in ignored for p in path.parents[:-1])
        ]

    def _links_to_a_source(self, link: Path) -> bool:
        """A build may compile one source for two devices so. Other links may lead anywhere."""
        target = (self.changes.root / link).resolve()
        is_inside = target.is_relative_to(self.changes.root) and target.is_file()
        return link.suffix in _CODE_SUFFIXES and is_inside

    def real(self, path: Path) -> Path:
        return (self.changes.root / path).resolve().relative_to(self.changes.root)

    @property
    def files(self) -> list[Path]:
        return [path for path in (*self.listed, *self.added) if self.changes.exists(path)]

    def add(self, path: Path, content: bytes) -> None:
        self.changes.write(path, content)
        if path not in self.listed:
            self.added.append(path)
        if path.suffix in _CODE_SUFFIXES:
            self.summaries[path] = cpp.summarize(content)

    @cached_property
    def protos(self) -> list[Path]:
        return [path for path in self.listed if path.suffix == PROTO_SUFFIX]

    def read(self, path: Path) -> bytes:
        return self.changes.read(path) or b""

    def contents(self) -> dict[Path, bytes]:
        """Returns each file as it will be."""
        root = self.changes.root
        return {path: self.read(path) if _is_small(root / path) else b"" for path in self.files}

    def originals(self) -> dict[Path, bytes]:
        """Returns each file as it is, but with the recipes that an earlier port has moved."""
        root = self.changes.root
        paths = {path: root / path for path in self.listed}
        moved = filter(Path.is_file, (root / BACKUP).rglob("*"))
        paths |= {path.relative_to(root / BACKUP): path for path in moved}
        return {path: file.read_bytes() if _is_small(file) else b"" for path, file in paths.items()}

    def now_at(self, recipe: Path) -> Path:
        """Returns where one of the `originals` is, once the changes are made."""
        has_moved = recipe in self.changes.moved or self.changes.exists(BACKUP / recipe)
        return BACKUP / recipe if has_moved else recipe

    def back_up(self, path: Path) -> None:
        if self.changes.exists(BACKUP / path):
            raise UserError(f"{BACKUP / path} is from an earlier port. Move {BACKUP} away.")
        self.changes.written.pop(path, None)
        self.changes.move(path, BACKUP / path)

    def is_generated(self, path: Path) -> bool:
        return ".pb." in path.name and any(
            x.stem == path.name.partition(".")[0] for x in self.protos
        )

    def code(self) -> dict[Path, bytes]:
        return {
            path: self.read(path)
            for path in self.files
            if path.suffix in _CODE_SUFFIXES and not self.is_generated(path)
        }

    @cached_property
    def summaries(self) -> dict[Path, cpp.Summary]:
        return {path: cpp.summarize(source) for path, source in self.code().items()}

    def ops_of(self, files: Iterable[Path]) -> list[str]:
        return sorted({op for each in files for op in self.summaries[each].ops})

    def is_for_nvcc(self, source: Path) -> bool:
        return ".cu" in source.suffixes or self.summaries[source].is_cuda

    def op_sources(self) -> list[Path]:
        """Returns the sources that register an op or a kernel."""
        return [
            path
            for path, summary in self.summaries.items()
            if (summary.ops or summary.has_kernels)
            and not (path.suffix in HEADER_SUFFIXES or is_test(path))
        ]
