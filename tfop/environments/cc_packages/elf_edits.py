"""Edits of a 64-bit shared library that patchelf cannot make."""

from __future__ import annotations

import io
import struct
from collections.abc import Collection, Iterator

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection
from elftools.elf.hash import ELFHashTable

# auditwheel takes a version with such a name for the system's, whichever library has it.
_SYSTEM_VERSIONS = ("CXXABI_", "GLIBCXX_", "LIBATOMIC_", "ZLIB_")
# Offsets in the file's header and in a section's.
_E_SHOFF, _SH_OFFSET = 0x28, 0x18


def _versions(elf: ELFFile, private: Collection[str]) -> Iterator[tuple[str, int, int]]:
    """The name of each version that is defined here or in `private`, its offset and its hash's."""
    for section in elf.iter_sections():
        if not isinstance(section, GNUVerDefSection | GNUVerNeedSection):
            continue
        entry, strings = section["sh_offset"], elf.get_section(section["sh_link"])["sh_offset"]
        for version, names in section.iter_versions():
            if isinstance(section, GNUVerDefSection):
                name = next(names)
                yield name.name, strings + name["vda_name"], entry + 8
                entry += version["vd_next"]
                continue
            need = entry + version["vn_aux"]
            for name in names if version.name in private else ():
                yield name.name, strings + name["vna_name"], need
                need += name["vna_next"]
            entry += version["vn_next"]


def _without_debugging_data(library: bytes) -> bytes:
    """It can be 20 MB. Only sections behind all that is loaded move."""
    elf = ELFFile(io.BytesIO(library))
    end = max(segment["p_offset"] + segment["p_filesz"] for segment in elf.iter_segments())
    kept, size = bytearray(library[:end]), elf["e_shentsize"]
    headers = bytearray(library[elf["e_shoff"] :][: elf.num_sections() * size])
    for index, section in enumerate(elf.iter_sections()):
        start, length = section["sh_offset"], section["sh_size"]
        if start >= end and not section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            length *= not section.name.startswith(".debug_")
            kept += bytes(-len(kept) % 8)
            struct.pack_into("<QQ", headers, index * size + _SH_OFFSET, len(kept), length)
            kept += library[start : start + length]
    kept += bytes(-len(kept) % 8)
    struct.pack_into("<Q", kept, _E_SHOFF, len(kept))
    return bytes(kept + headers)


def prepared(library: bytes, private: Collection[str]) -> bytes:
    """Gives it symbol versions of its own. The libraries in `private` get the same edit."""
    edited = bytearray(library)
    for name, offset, hash_offset in _versions(ELFFile(io.BytesIO(library)), private):
        if name.startswith(_SYSTEM_VERSIONS):
            edited[offset : offset + len(name)] = name.lower().encode()
            struct.pack_into("<I", edited, hash_offset, ELFHashTable.elf_hash(name.lower()))
    return _without_debugging_data(bytes(edited))
