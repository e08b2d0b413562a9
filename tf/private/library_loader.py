"""Opens a library that needs no TensorFlow. The build copies this file into each package."""

from __future__ import annotations

import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _is_cut_short(library: Path) -> bool:
    """The system would load such a file, and kill the process at the first missing byte."""
    data = library.read_bytes()
    if not b"\x7fELF\x02\x01".startswith(data[:6]):  # The system says what else it is.
        return False
    try:
        first, table, segments, sections = struct.unpack_from("<32xQQ8xH2xH2x", data)
        spans = [struct.unpack_from("<8xQ16xQ", data, first + 56 * i) for i in range(segments)]
    except (struct.error, OverflowError):
        return True
    end = table + 64 * sections
    # A copy may reserve the file's length first, and so leave zeros at its end.
    ends_in_zeros = sections > 1 and not any(data[end - 64 : end])
    return ends_in_zeros or max([end, *map(sum, spans)]) > len(data)


def open_library(library: Path, package: str, how_to_build: str, load: Callable[[str], Any]) -> Any:
    """Returns what `load` makes of the file, or raises an ImportError that says why it cannot."""
    if archive := next(filter(Path.is_file, library.parents), None):
        raise ImportError(
            f"{package} is imported from the archive {archive}, but the system loads a library "
            "only from a file of its own.\nInstall the package with pip, or unpack the archive."
        )
    if not library.is_file():
        raise ImportError(
            f"{package} has no {library.name}.\nIn a checkout, {how_to_build}. "
            "Otherwise reinstall the package."
        )
    try:
        if _is_cut_short(library):
            raise OSError(f"{library} is cut short, as by a failed copy.")
        return load(str(library))
    except OSError as error:
        raise ImportError(
            f"{package} cannot load {library.name}: {error}\n"
            "Reinstall the package, or rebuild it on this machine."
        ) from None
