"""Copies shared libraries under file names and symbols that nothing else in a process has.

TensorFlow exports its own Abseil and protobuf, and Python has loaded the system's zlib and
libstdc++. The dynamic linker binds a symbol to the first library that has it, whichever one was
linked. So each exported symbol gets the prefix of the linker's --wrap option, which then renames
an op's references too.
"""

from __future__ import annotations

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from tfop.base.files import is_elf
from tfop.base.process import run
from tfop.environments.cc_packages.elf_edits import prepared

_PREFIX = "__wrap_"
_MADE_BY_THE_LINKER = {"_init", "_fini", "_end", "_edata", "__bss_start"}
# Exceptions pass between libraries only if they share one unwinder.
_FROM_THE_SYSTEM = "libgcc_s.so.1"


@dataclass(frozen=True)
class SharedLibrary:
    path: Path
    package: str
    soname: str
    needed: list[str]
    exported: frozenset[str]

    def private_name(self, mark: str) -> str:
        stem, so, version = self.soname.partition(".so")
        return f"{stem}-{mark}{so}{version}"


def _read(path: Path, package: str) -> SharedLibrary:
    tags, exported = [], set()
    with path.open("rb") as file:
        for section in ELFFile(file).iter_sections():
            if isinstance(section, DynamicSection):
                tags += list(section.iter_tags())
            elif isinstance(section, SymbolTableSection) and section.name == ".dynsym":
                exported |= {
                    symbol.name
                    for symbol in section.iter_symbols()
                    if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
                    and symbol["st_info"]["bind"] != "STB_LOCAL"
                }
    soname = next((tag.soname for tag in tags if hasattr(tag, "soname")), path.name)
    needed = [tag.needed for tag in tags if hasattr(tag, "needed")]
    return SharedLibrary(path, package, soname, needed, frozenset(exported - _MADE_BY_THE_LINKER))


class SharedLibraries:
    def __init__(self, packages: dict[str, Path]) -> None:
        """`packages` holds the folder of each."""
        files = [
            (n, path) for n, each in packages.items() for path in sorted(each.glob("lib/*.so*"))
        ]
        self._files = {
            path.name: (path, name)
            for name, path in files
            if path.is_file() and not path.is_symlink() and is_elf(path)
        }
        self._links = {path.name: path.readlink().name for _, path in files if path.is_symlink()}
        self._read: dict[str, SharedLibrary] = {}

    def _named(self, name: str) -> SharedLibrary | None:
        """Finds a library as the loader would, through links that another package may hold."""
        if name == _FROM_THE_SYSTEM:
            return None
        for _ in self._links:
            name = self._links.get(name, name)
        if name in self._files and name not in self._read:
            self._read[name] = _read(*self._files[name])
        return self._read.get(name)

    def of_package(self, package: str) -> list[SharedLibrary]:
        """The largest first, so that a library comes before its cut-down variant."""
        found = (self._named(name) for name, (_, owner) in self._files.items() if owner == package)
        return sorted(filter(None, found), key=lambda library: -library.path.stat().st_size)

    def has_shared_form(self, archive: Path) -> bool:
        return f"{archive.stem}.so" in self._files.keys() | self._links.keys()

    def with_needs(self, libraries: list[SharedLibrary]) -> list[SharedLibrary]:
        found = list(libraries)
        for library in found:
            needs = filter(None, map(self._named, library.needed))
            found += [each for each in needs if not any(each is other for other in found)]
        return found

    def copy(self, library: SharedLibrary, folder: Path, mark: str) -> None:
        copy, renames = folder / library.private_name(mark), folder / "renames.txt"
        symbols = set().union(*(each.exported for each in self.with_needs([library])))
        renames.write_text("".join(f"{name} {_PREFIX}{name}\n" for name in sorted(symbols)))
        needs = [(name, self._named(name)) for name in library.needed]
        replacements = [
            ("--replace-needed", n, each.private_name(mark)) for n, each in needs if each
        ]
        copy.write_bytes(prepared(library.path.read_bytes(), [n for n, each in needs if each]))
        (patchelf,) = (
            str(file.locate())
            for file in importlib.metadata.files("patchelf") or []
            if file.name == "patchelf"
        )
        for change in (
            ["--rename-dynamic-symbols", str(renames)],
            ["--set-soname", copy.name, *(word for each in replacements for word in each)],
            ["--set-rpath", "$ORIGIN"],
        ):
            run([patchelf, *change, copy], f"patchelf fails on {library.soname}:", quiet=True)
        renames.unlink()
