"""Precompiles the headers at the start of a source that is being edited."""

from __future__ import annotations

import re
from itertools import takewhile
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.build.cache import Cache
from tfop.build.compiler import Compiler
from tfop.loading.sources import PORTABLE_HEADER, Source

_STANDARD_HEADER = re.compile("(?!cassert)[a-z_]+")  # That one may be included twice.


class Preambles:
    def __init__(self, cache: Cache, sources: list[Source], tensorflow_headers: Path) -> None:
        self._cache, self._tensorflow_headers = cache, tensorflow_headers
        self._sources = {source.path: source for source in sources if not source.is_c}

    def _is_fixed(self, name: str) -> bool:
        """Says whether no edit of the author's can change what the header holds."""
        is_tensorflows = (self._tensorflow_headers / name).is_file()
        return name == PORTABLE_HEADER or is_tensorflows or bool(_STANDARD_HEADER.fullmatch(name))

    def header_for(self, compiler: Compiler, path: Path, flags: list[str]) -> Path | None:
        if path not in self._sources or not system.IS_LINUX:
            return None
        names = list(takewhile(self._is_fixed, self._sources[path].leading_includes()))
        if not any("/" in name for name in names):
            return None
        # The preamble lies elsewhere, so it would miss a header beside the source.
        if any((path.parent / name).is_file() for name in names):
            return None
        # It takes as long as three builds, which only repays an author who edits.
        seen = ["seen", compiler.toolchain.identity, flags, names]
        if not self._cache.find(seen):
            self._cache.folder(seen, lambda _: None)
            return None
        try:
            return compiler.precompile("".join(f'#include "{name}"\n' for name in names), flags)
        except UserError:  # The source's own build tells what is wrong.
            return None
