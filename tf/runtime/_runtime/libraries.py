"""Finds a package's libraries, and checks that the system can load them."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

REINSTALL = "Reinstall or rebuild the package."
_PT_LOAD, _PT_DYNAMIC, _DT_NEEDED, _DT_STRTAB, _DT_RPATH, _DT_RUNPATH = 1, 2, 1, 5, 15, 29


class Package(NamedTuple):
    name: str
    ops_folder: Path  # This is the package's python/ops.

    @classmethod
    def of_entry_module(cls, module: str, file: str) -> Package:
        name, folder = module.rpartition(".python.ops.")[0], Path(file).absolute().parent
        if archive := next(filter(Path.is_file, folder.parents), None):
            raise ImportError(
                f"{name} is imported from the archive {archive}, but the system loads a library "
                "only from a file of its own.\nInstall the package with pip, or unpack the archive."
            )
        return cls(name, folder)

    def delegate(self, name: str) -> Path:
        return self.ops_folder.parents[1] / f"{name}_lite.so"

    def library(self, name: str, framework: str) -> Path:
        """The framework is "jax" or "torch"."""
        return self.ops_folder / f"_{name}_{framework}.so"

    def missing(self, library: Path, how_to_build: str) -> ImportError:
        return ImportError(
            f"{self.name} has no {library.name} in {library.parent}.\n"
            f"In a checkout, {how_to_build}. Otherwise reinstall the package."
        )

    def open(self, library: Path, load: Callable[[str], Any], how_to_build: str) -> Any:
        """Returns what `load` makes of the file, or raises an ImportError that says why not."""
        if not library.is_file():
            raise self.missing(library, how_to_build)
        check_is_whole(library, self.name)
        try:
            return load(str(library))
        except OSError as error:
            raise ImportError(
                f"{self.name} cannot load {library.name}: {error}\n"
                "Reinstall the package, or rebuild it on this machine."
            ) from None


def how_to_build_for(argument: str, name: str) -> str:
    return f"set `{argument} = True` in its custom_op and run `make {name}_op`"


def check_is_whole(library: Path, owner: str) -> None:
    """Checks the library, and those that ship with it.

    The system maps a library into memory without a look at its size, and kills the process when it
    touches a part that the file lacks.
    """
    files = [library]
    for path in files:
        try:
            with path.open("rb") as file:
                files += [each for each in _shipped_with(file, path) if each not in files]
        except (EOFError, OSError) as error:
            reason = getattr(error, "strerror", None) or "it is cut short, as by a failed copy"
            raise ImportError(
                f"{owner} cannot load its library, {path}: {reason}.\n{REINSTALL}"
            ) from None


def _shipped_with(file: BinaryIO, path: Path) -> list[Path]:
    """Lists what the library needs from folders near it. Raises EOFError if it is not whole."""
    size = os.fstat(file.fileno()).st_size

    def read(start: int, length: int) -> bytes:
        if not 0 <= start <= size - length:
            raise EOFError
        file.seek(start)
        return file.read(length)

    if not b"\x7fELF\x02\x01".startswith(file.read(6)):  # The system says what else it is.
        return []
    segments_at, sections_at, count, sections = struct.unpack("<32xQQ8xH2xH2x", read(0, 64))
    # A copy may reserve the file's length first, and so leave zeros at its end.
    if sections > 1 and not any(read(sections_at + 64 * (sections - 1), 64)):
        raise EOFError
    segments = list(struct.iter_unpack("<I4xQQ8xQ16x", read(segments_at, 56 * count)))
    tags: list[tuple[int, int]] = []
    for kind, start, _, length in segments:
        if length:  # A linker may place an empty one past the end.
            read(start + length, 0)
        if kind == _PT_DYNAMIC:
            tags += struct.iter_unpack("<qQ", read(start, length - length % 16))

    def texts(*wanted: int) -> Iterator[str]:
        table = dict(tags).get(_DT_STRTAB, 0)
        for address in (table + value for tag, value in tags if tag in wanted):
            for kind, start, mapped_at, length in segments:
                if kind == _PT_LOAD and 0 <= (offset := address - mapped_at) < length:
                    text = read(start + offset, min(length - offset, 1 << 16))
                    yield os.fsdecode(text.partition(b"\0")[0])

    search_path = ":".join(texts(_DT_RPATH, _DT_RUNPATH)).split(":")
    origin = re.compile(r"\$\{?ORIGIN\}?")
    folders = [origin.sub(".", each) for each in search_path if origin.match(each)]
    places = ([path.parent / folder / name for folder in folders] for name in texts(_DT_NEEDED))
    found = (next(filter(os.path.isfile, each), None) for each in places)
    return [each.resolve() for each in found if each]
