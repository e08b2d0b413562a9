"""Works out which sources go into which op library, where no BUILD file says so."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from tfop.port.library import OldLibrary, is_test
from tfop.project.libraries import HEADER_SUFFIXES


@dataclass
class Group:
    sources: set[Path] = field(default_factory=set)
    headers: set[Path] = field(default_factory=set)
    include_folders: set[Path] = field(default_factory=set)


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _stem(path: Path) -> str:
    """A header has this in common with the sources that implement it."""
    return re.sub(r"(_(gpu|cpu|cuda|impl|kernels?))+$", "", path.name.partition(".")[0])


def _owner(library: OldLibrary, source: Path, users: dict[Path, list[Path]]) -> Path:
    """Picks the library whose Python calls the source's ops, or else the one most like it."""
    ops = {op for summary in library.summaries.values() for op in summary.ops}
    text = library.read(source)
    named = [_letters(op) for op in ops if f'"{op}"'.encode() in text]

    def likeness(path: Path) -> tuple[int, int, float]:
        python = _letters(b"".join(map(library.read, users[path])).decode(errors="replace"))
        return (
            sum(len(op) for op in named if op in python),
            len(Path(os.path.commonpath([path, source])).parts),
            SequenceMatcher(None, path.stem, source.stem).ratio(),
        )

    return max(users, key=likeness)


class _Sources:
    def __init__(self, library: OldLibrary) -> None:
        self._summaries = library.summaries
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self._summaries:
            self._by_name[path.name].append(path)
        # A helper is no program, test or Python module, and registers nothing.
        self.helpers = [
            path
            for path, summary in self._summaries.items()
            if not (path.suffix in HEADER_SUFFIXES or is_test(path) or summary.has_main)
            and not (summary.ops or summary.has_kernels)
            and not any(re.search("pybind11|Python.h|gtest", each) for each in summary.includes)
        ]

    def included(self, source: Path) -> list[tuple[Path, Path | None]]:
        """Finds the library's files that it includes, each with any folder to search for it."""
        found: list[tuple[Path, Path | None]] = []
        for name in self._summaries[source].includes:
            plain = (Path(os.path.normpath(source.parent / name)), Path(name))
            others = (p for p in self._by_name[Path(name).name] if f"/{p}".endswith(f"/{name}"))
            if path := next((each for each in plain if each in self._summaries), None):
                found.append((path, None))
            elif path := max(others, key=lambda p: os.path.commonpath([p, source]), default=None):
                found.append((path, path.parents[len(Path(name).parts) - 1]))
        return found

    def complete(self, seeds: list[Path], with_neighbours: bool) -> Group:
        group, folders = Group(), {seed.parent for seed in seeds}
        pending = seeds + [
            each for each in self.helpers if with_neighbours and each.parent in folders
        ]
        group.sources.update(pending)
        while pending:
            for header, folder in self.included(pending.pop()):
                group.include_folders.update(filter(None, [folder]))
                if header not in group.headers:
                    group.headers.add(header)
                    new = {s for s in self.helpers if _stem(s) == _stem(header)} - group.sources
                    group.sources |= new
                    pending += [header, *new]
        group.sources -= group.headers  # One that is included is not compiled by itself.
        return group


def groups(
    library: OldLibrary, op_sources: list[Path], users: dict[Path, list[Path]]
) -> dict[Path, Group]:
    """`users` holds the modules that load each op library."""
    seeds = defaultdict(list)
    for source in op_sources:
        seeds[_owner(library, source, users)].append(source)
    sources = _Sources(library)
    folders = [folder for each in seeds.values() for folder in {seed.parent for seed in each}]
    # A folder that two libraries share may hold the helpers of either.
    return {
        path: sources.complete(each, all(folders.count(seed.parent) == 1 for seed in each))
        for path, each in seeds.items()
    }
