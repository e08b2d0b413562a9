"""Follows the includes, for what no recipe states: headers, and else a library's sources."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

from tfop.port import protos
from tfop.port.library import OldLibrary, is_test
from tfop.port.recipes.targets import Target
from tfop.project.libraries import HEADER_SUFFIXES


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _stem(path: Path) -> str:
    """A header has this in common with the sources that implement it."""
    return re.sub(r"(_(gpu|cpu|cuda|impl|kernels?))+$", "", path.name.partition(".")[0])


def _owner(library: OldLibrary, source: Path, users: dict[Path, list[Path]]) -> Path:
    """Picks the library whose Python calls the source's ops, or else the one most like it."""
    ops = library.ops_of(library.summaries)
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


def _nearness(one: Path, other: Path) -> int:
    return len(Path(os.path.commonpath([one, other])).parts)


class Includes:
    def __init__(self, library: OldLibrary) -> None:
        self._library, self._summaries = library, library.summaries
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self._summaries:
            self._by_name[path.name].append(path)
        # A helper is no program, test or Python module, and registers nothing.
        self._helpers = [
            path
            for path, summary in self._summaries.items()
            if not (path.suffix in HEADER_SUFFIXES or is_test(path) or summary.has_main)
            and not (summary.ops or summary.has_kernels)
            and not any(
                re.search("pybind11|Python.h|gtest|^(torch|ATen|TH)", x) for x in summary.includes
            )
        ]

    def _included(self, source: Path, target: Target) -> list[Path]:
        """Finds the library's files that it includes, and adds any folder to search for them."""
        found = []
        for name in self._summaries[source].includes:
            if Path(name) not in self._summaries:  # The port takes the root's own name out.
                name = name.removeprefix(f"{self._library.changes.root.name}/")
            folders = (source.parent, Path(), *target.include_folders)
            plain = (Path(os.path.normpath(folder / name)) for folder in folders)
            others = [p for p in self._by_name[Path(name).name] if f"/{p}".endswith(f"/{name}")]
            if proto := protos.named(self._library, source, name):
                target.protos.append(proto)
            elif path := next((each for each in plain if each in self._summaries), None):
                found.append(path)
            elif others and not name.startswith(("tensorflow/", "third_party/", "unsupported/")):
                found.append(path := max(others, key=lambda each: _nearness(each, source)))
                target.include_folders.append(path.parents[len(Path(name).parts) - 1])
        return found

    def _implementing(self, header: Path) -> list[Path]:
        """Of several copies of a helper, it takes those nearest to the header."""
        alike = [each for each in self._helpers if _stem(each) == _stem(header)]
        best = max((_nearness(each, header) for each in alike), default=0)
        return [each for each in alike if _nearness(each, header) == best]

    def complete(self, target: Target) -> None:
        """Adds its headers. A guess also gets the sources that implement those."""
        if target.recipe and not any(map(self._library.is_for_nvcc, target.sources)):
            # The recipe may build for the GPU only on request.
            twins = (each for source in target.sources for each in self._implementing(source))
            target.sources += dict.fromkeys(filter(self._library.is_for_nvcc, twins))
        # One that is not the library's own, such as cstdint, is found by its name.
        own = [each for each in target.forced_headers if each in self._summaries]
        target.copts += [f"-include{x if x in own else x.name}" for x in target.forced_headers]
        target.headers += own
        pending = [*target.sources, *own]
        while pending:
            for header in self._included(pending.pop(), target):
                if header not in target.headers:
                    target.headers.append(header)
                    alike = [] if target.recipe else self._implementing(header)
                    target.sources += (new := [x for x in alike if x not in target.sources])
                    pending += [header, *new]
        if not target.recipe:  # A source that is included is not compiled by itself.
            target.sources = [each for each in target.sources if each not in target.headers]
        target.protos = protos.with_imports(self._library, target.protos)
        used = [*target.sources, *target.headers]
        target.include_folders = [
            folder
            for folder in target.include_folders
            if any(x.is_relative_to(folder) for x in target.headers)
        ]
        if any(self._summaries[each].uses_openmp for each in used) and not target.recipe:
            target.copts.append("-fopenmp")

    def guess(
        self, op_sources: list[Path], users: dict[Path, list[Path]], stated: set[Path]
    ) -> list[Target]:
        """`users` holds the modules that load each op library, and `stated` the recipes' files."""
        seeds = defaultdict(list)
        for source in op_sources:
            seeds[_owner(self._library, source, users)].append(source)
        folders = [folder for each in seeds.values() for folder in {seed.parent for seed in each}]
        targets = []
        for output, sources in seeds.items():
            # A folder that two libraries share may hold the helpers of either.
            own = {seed.parent for seed in sources if folders.count(seed.parent) == 1}
            stems = {(seed.parent, _stem(seed)) for seed in sources}
            beside = [x for x in self._helpers if x.parent in own or (x.parent, _stem(x)) in stems]
            targets.append(Target(output, sources=sources + [x for x in beside if x not in stated]))
        return targets
