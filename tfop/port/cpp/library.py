"""A library's files, and which of them each one includes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path

from tfop.port.cpp.declarations import Declarations
from tfop.port.cpp.scopes import Scopes
from tfop.port.cpp.source import Source

_TENSORFLOW_HEADERS = ("tensorflow/", "tsl/", "xla/")
# These words mark a header that counts on its includer for TensorFlow's headers.
_TENSORFLOW_WORDS = (
    *("tensorflow", "OpKernel", "OpKernelConstruction", "OpKernelContext", "OP_REQUIRES"),
    *("OP_REQUIRES_OK", "REGISTER_KERNEL_BUILDER", "TF_RETURN_IF_ERROR"),
)


class Library:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = list(sources)
        self._by_ending: dict[str, list[Source]] = defaultdict(list)
        for source in self.sources:
            for start in range(len(source.path.parts)):
                self._by_ending[Path(*source.path.parts[start:]).as_posix()].append(source)
        # Each is worked out only for the files that a rule asks about.
        self.scopes = cache(Scopes)
        self.declarations = cache(Declarations)
        self.headers_of = cache(self._headers_of)
        self.seen_from = cache(self._seen_from)

    def own_headers(self, includer: Source, name: str) -> list[Source]:
        """The include path is not known, so any file whose path ends in the name may be meant."""
        beside = Path(os.path.normpath(includer.path.parent / name))
        exact = [s for s in self._by_ending.get(beside.as_posix(), []) if s.path == beside]
        if exact or name.startswith(_TENSORFLOW_HEADERS):
            return exact or self._by_ending.get(name, [])
        parts = [part for part in Path(name).parts if part != ".."]
        # The name may begin with the folders above the library.
        for start in range(max(len(parts) - 1, 1)):
            if found := self._by_ending.get("/".join(parts[start:])):
                return found
        return self._by_ending.get(parts[-1], []) if self._is_flat(parts) else []

    def _is_flat(self, parts: list[str]) -> bool:
        """Whether a file of this name is at the library's top."""
        return any(len(s.path.parts) == 1 for s in self._by_ending.get("".join(parts[-1:]), []))

    @cached_property
    def _folders(self) -> str:
        return "\n".join({f"/{source.path.parent.as_posix()}/" for source in self.sources})

    def has_folder(self, name: str) -> bool:
        return f"/{name}/" in self._folders

    def _headers_of(self, source: Source) -> list[Source]:
        return [h for include in source.includes for h in self.own_headers(source, include.name)]

    def _seen_from(self, source: Source) -> list[Source]:
        """Returns the file itself, and all that it includes at any depth."""
        return _reachable([source], self.headers_of)

    def using_tensorflow(self) -> set[Source]:
        includers = defaultdict(list)
        for source in self.sources:
            for header in self.headers_of(source):
                includers[header].append(source)
        directly = [
            source
            for source in self.sources
            if source.has(*_TENSORFLOW_WORDS)
            or any(include.name.startswith(_TENSORFLOW_HEADERS) for include in source.includes)
        ]
        return set(_reachable(directly, includers.__getitem__))


def _reachable(starts: list[Source], step: Callable[[Source], list[Source]]) -> list[Source]:
    found, seen = list(starts), set(starts)
    for source in found:
        for other in step(source):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
