"""The memory of one tensor, with what surrounds it:

    | guard pages | margin | tensor | margin | guard pages |

Any access to a guard page is a fault. A margin holds a known byte, so a write to it shows later.
A tensor can lie flush against its first guard. But it must be aligned, so it meets its second
only if its size is a multiple of the alignment.
"""

from __future__ import annotations

import ctypes
import mmap
import threading
from collections.abc import Iterator
from typing import NamedTuple

_GUARD = 16 * mmap.PAGESIZE
_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_READ_AND_WRITE = mmap.PROT_READ | mmap.PROT_WRITE


class Stray(NamedTuple):
    offset: int  # It counts bytes from the start of the tensor.
    is_write: bool


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class Block:
    def __init__(self, size: int, alignment: int, flush_with_start: bool, fill: int) -> None:
        length = _rounded_up(size, mmap.PAGESIZE)
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        mapped = _libc.mmap(None, length + 2 * _GUARD, 0, flags, -1, 0)
        if mapped == -1 or _libc.mprotect(mapped + _GUARD, length, _READ_AND_WRITE):
            raise MemoryError
        self._low: int = mapped + _GUARD
        self._high = self._low + length
        self.size = size
        last_fit = self._high - _rounded_up(size, alignment)
        self.address: int = self._low if flush_with_start else last_fit
        self._fill = fill
        self._faults: dict[tuple[int, int], Stray] = {}
        for start, end in self._margins():
            ctypes.memset(start, fill, end - start)

    def _margins(self) -> list[tuple[int, int]]:
        return [(self._low, self.address), (self.address + self.size, self._high)]

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.size

    def is_guarded_at(self, address: int) -> bool:
        return self._low - _GUARD <= address < self._high + _GUARD

    def let_through(self, address: int) -> bool:
        """Notes a fault, and opens its page. It refuses at a guard's far end, to stop a runaway."""
        # The page opens for reading first, so an access that faults twice is a write.
        access = (threading.get_ident(), address)
        is_write = access in self._faults
        self._faults[access] = Stray(address - self.address, is_write)
        page = address - address % mmap.PAGESIZE
        if page in (self._low - _GUARD, self._high + _GUARD - mmap.PAGESIZE):
            return False
        protection = _READ_AND_WRITE if is_write else mmap.PROT_READ
        return not _libc.mprotect(page, mmap.PAGESIZE, protection)

    def strays(self) -> Iterator[Stray]:
        yield from list(self._faults.values())
        fill = bytes([self._fill])
        before, after = (ctypes.string_at(start, end - start) for start, end in self._margins())
        if changed := before.rstrip(fill):
            yield Stray(len(changed) - 1 - len(before), is_write=True)
        if changed := after.lstrip(fill):
            yield Stray(self.size + len(after) - len(changed), is_write=True)
