"""Reads a shared library, and runs none of it."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from tfop.doctor.file_checks import WHAT_TO_NAME, check_is_plain_file
from tfop.doctor.report import Refusal

_MAX_TABLE_BYTES = 256 << 20
_MAX_ENTRIES = 4096
_STB_GLOBAL, _DF_1_PIE = 1, 0x08000000
_INCLUDE = b"tensorflow/include/"
_COPY_AGAIN = "Download or build it again."
_OTHER_FORMATS = {
    b"!<arch>": ("a static archive", "Link it into a shared library, with -shared."),
    b"MZ": ("a Windows library", "Get or make a build for Linux."),
    b"\xcf\xfa\xed\xfe": ("a macOS library", "Get or make a build for Linux."),
    b"\xca\xfe\xba\xbe": ("a macOS library", "Get or make a build for Linux."),
}


@dataclass
class Elf:
    path: Path
    machine: str
    soname: str = ""
    needed: list[str] = field(default_factory=list)
    search_path: list[str] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)
    undefined: set[str] = field(default_factory=set)  # The weak symbols are left out.
    needed_versions: dict[str, list[str]] = field(default_factory=dict)
    defined_versions: set[str] = field(default_factory=set)
    headers: set[str] = field(default_factory=set)  # Its assertions name these of TensorFlow's.

    @property
    def is_tensorflows(self) -> bool:
        return self.soname.startswith("libtensorflow_f")


def _check_format(start: bytes) -> None:
    if not start.startswith(b"\x7fELF"):
        for magic, (kind, fix) in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise Refusal("not_a_library", f"It is {kind}, and no Linux library.", fix)
        what = "is not a shared library" if start else "is empty"
        raise Refusal("not_a_library", f"It {what}.", WHAT_TO_NAME)


def _check_is_whole(end: int, size: int) -> None:
    if end > size:
        raise Refusal("truncated", f"It is truncated: it has {size} of {end} bytes.", _COPY_AGAIN)


def read(path: Path, *, symbols: bool = True) -> Elf:
    size = check_is_plain_file(path)
    with path.open("rb") as file:
        _check_format(file.read(32))
        _check_is_whole(64, size)
        try:
            _check_is_whole(_end_of_headers(file), size)
            return _read(path, ELFFile(file), size, symbols)
        except Refusal:
            raise
        except Exception as error:  # pyelftools raises many kinds on a damaged file.
            message = f"It is damaged ({type(error).__name__}: {error})."
            raise Refusal("truncated", message, _COPY_AGAIN) from None


def _machine(file: Any) -> str:
    return f"{file.get_machine_arch()}, {file.elfclass}-bit"


def machine_of(trusted: Path) -> str:
    with trusted.open("rb") as file:
        return _machine(ELFFile(file))


def _end_of_headers(file: Any) -> int:
    """pyelftools reads the section headers, which lie last, as soon as it opens a file."""
    file.seek(0)
    header = file.read(64)
    if header[4:6] != b"\x02\x01":  # The offsets below are for 64 bits, little-endian.
        return 0
    offset, size, count = struct.unpack_from("<Q10xHH", header, 40)
    return int(offset + size * count)


def _read(path: Path, file: Any, size: int, symbols: bool) -> Elf:
    if max(file["e_phnum"], file.num_sections()) > _MAX_ENTRIES:
        raise ValueError("it claims too many parts")
    # A linker may place an empty segment past the end.
    segments = [each for each in file.iter_segments() if each["p_filesz"]]
    _check_is_whole(
        max((each["p_offset"] + each["p_filesz"] for each in segments), default=0), size
    )
    dynamic = [each for each in segments if each["p_type"] == "PT_DYNAMIC"]
    if file["e_type"] != "ET_DYN" or not dynamic:
        raise _program_or_object()
    elf = Elf(path, _machine(file))
    for tag in _bounded(dynamic[0].iter_tags()):
        match tag["d_tag"]:
            case "DT_NEEDED":
                elf.needed.append(tag.needed)
            case "DT_SONAME":
                elf.soname = tag.soname
            case "DT_RUNPATH" | "DT_RPATH":
                elf.search_path += getattr(tag, "runpath", getattr(tag, "rpath", "")).split(":")
            case "DT_FLAGS_1" if tag["d_val"] & _DF_1_PIE and symbols:
                raise _program_or_object()
    for section in file.iter_sections():
        _read_section(section, elf, symbols and not elf.is_tensorflows)
    return elf


def _program_or_object() -> Refusal:
    message = "It is a program or an object file, and not a shared library."
    return Refusal("not_a_library", message, "Link the op with -shared.")


def _bounded(items: Any) -> list[Any]:
    found = [item for _, item in zip(range(_MAX_ENTRIES + 1), items, strict=False)]
    if len(found) > _MAX_ENTRIES:
        raise ValueError("a table has no end")
    return found


def _data(section: Any) -> bytes:
    if section["sh_size"] > _MAX_TABLE_BYTES or section.compressed:
        raise ValueError(f"{section.name} is too large")
    return bytes(section.data())


def _read_section(section: Any, elf: Elf, symbols: bool) -> None:
    match section["sh_type"]:
        case "SHT_GNU_verneed":
            for library, versions in _bounded(section.iter_versions()):
                elf.needed_versions[library.name] = [each.name for each in _bounded(versions)]
        case "SHT_GNU_verdef":
            elf.defined_versions = {
                next(each).name for _, each in _bounded(section.iter_versions())
            }
        case "SHT_DYNSYM" if symbols and section["sh_entsize"] == 24:
            # pyelftools' own reader takes seconds for each 100,000 symbols.
            names = _data(section.stringtable)
            for start, info, _, index, _, _ in struct.iter_unpack("<IBBHQQ", _data(section)):
                name = names[start : start + 4096].partition(b"\0")[0].decode(errors="replace")
                if index:
                    elf.defined.add(name)
                elif name and info >> 4 == _STB_GLOBAL:
                    elf.undefined.add(name)
        case "SHT_PROGBITS" if symbols and section.name == ".rodata":
            if section["sh_size"] <= _MAX_TABLE_BYTES and _INCLUDE in (data := _data(section)):
                texts = re.findall(rb"\0([ -~]{1,999}\.h)(?=\0)", b"\0" + data)
                elf.headers = {text.decode() for text in texts if _INCLUDE in text}
