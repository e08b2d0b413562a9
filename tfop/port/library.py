"""The files of the library that is being ported, and what its C++ says of itself."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfop.base.changes import Changes
from tfop.port import cpp
from tfop.project.folders import holds_sources, ignored_folders
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, HEADER_SUFFIXES
from tfop.project.sources import source_files

_CODE_SUFFIXES = {*CPP_SUFFIXES, *HEADER_SUFFIXES, C_SUFFIX, ".cu"}


def is_test(path: Path) -> bool:
    stem = path.name.partition(".")[0]
    return stem.endswith(("_test", "_tests")) or stem.startswith("test_")


@dataclass(frozen=True)
class OldLibrary:
    """Its paths are relative to the root of `changes`, and its files are as those leave them."""

    changes: Changes
    path: Path  # This is a folder, or one source.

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
            and not (root / path).is_symlink()  # It may lead out of the library.
            and all(holds_sources(root / p) and root / p not in ignored for p in path.parents[:-1])
        ]

    @property
    def files(self) -> list[Path]:
        return [path for path in self.listed if self.changes.exists(path)]

    def read(self, path: Path) -> bytes:
        return self.changes.read(path) or b""

    def code(self) -> dict[Path, bytes]:
        return {path: self.read(path) for path in self.files if path.suffix in _CODE_SUFFIXES}

    @cached_property
    def summaries(self) -> dict[Path, cpp.Summary]:
        return {path: cpp.summarize(source) for path, source in self.code().items()}

    def op_sources(self) -> list[Path]:
        """Returns the sources that register an op or a kernel."""
        return [
            path
            for path, summary in self.summaries.items()
            if (summary.ops or summary.has_kernels)
            and not (path.suffix in HEADER_SUFFIXES or is_test(path))
        ]
