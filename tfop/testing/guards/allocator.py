"""Redirects TensorFlow's CPU allocator to a Python function.

TensorFlow has no API for that, so this gives the allocator's C++ object another table of virtual
functions. The slots differ between versions, and are found by watching one tensor come and go.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import c_size_t as Word
from functools import partial
from typing import Any

import tensorflow as tf

from tfop.testing.guards import Unavailable

_FRAMEWORK = "libtensorflow_framework.so.2"
_GET_ALLOCATOR = "_ZN3tsl18cpu_allocator_baseEv"
# Two destructors and Name come first. Then come the functions that allocate, those that free,
# and two that return false for this allocator. All take only integers and pointers.
_FIRST_SLOT, _SLOTS_WATCHED, _SLOTS_THAT_RETURN_FALSE = 3, 10, 2
_HEADER, _SLOTS_COPIED = 2, 32  # The header has the type's identity.
_Method = ctypes.CFUNCTYPE(Word, *[Word] * 6)
_PROBE_BYTES = 4 * 1237

# TensorFlow may call through any table that it has seen, for as long as the process lives.
_immortal: list[object] = []


class _VirtualTable:
    def __init__(self) -> None:
        try:
            get_allocator = ctypes.CDLL(_FRAMEWORK, mode=os.RTLD_NOLOAD)[_GET_ALLOCATOR]
        except (OSError, AttributeError):
            raise Unavailable("this TensorFlow does not export its CPU allocator") from None
        get_allocator.restype = Word
        self._pointer = Word.from_address(get_allocator())
        start = self._pointer.value - _HEADER * ctypes.sizeof(Word)
        self._words: list[int] = list((Word * (_HEADER + _SLOTS_COPIED)).from_address(start))

    def call_original(self, slot: int, *arguments: int) -> int:
        return int(_Method(self._words[_HEADER + slot])(*arguments))

    def override(self, methods: dict[int, Any]) -> None:
        table = (Word * len(self._words))(*self._words)
        for slot, method in methods.items():
            table[_HEADER + slot] = ctypes.cast(method, ctypes.c_void_p).value or 0
        _immortal.append((table, methods))
        self._pointer.value = ctypes.addressof(table) + _HEADER * ctypes.sizeof(Word)


def _last_slots(table: _VirtualTable) -> tuple[int, int]:
    """Returns the last slot that is seen to allocate a tensor, and the last that frees it."""
    allocating: dict[int, int] = {}
    freeing = []

    def watch(slot: int, *arguments: int) -> int:
        result = table.call_original(slot, *arguments)
        if arguments[1] in allocating.values():
            freeing.append(slot)
        elif arguments[1:3] == (64, _PROBE_BYTES):
            allocating[slot] = result
        return result

    shape = tf.constant([_PROBE_BYTES // 4])
    watched = range(_FIRST_SLOT, _FIRST_SLOT + _SLOTS_WATCHED)
    table.override({slot: _Method(partial(watch, slot)) for slot in watched})
    try:
        tf.raw_ops.Empty(shape=shape, dtype=tf.int32)
    finally:
        table.override({})
    if not allocating or not freeing or min(freeing) <= max(allocating):
        raise Unavailable("tensors do not come from TensorFlow's plain CPU allocator")
    return max(allocating), max(freeing)


def redirect(allocate: Callable[[int, int], int]) -> None:
    """From now on, allocate(alignment, size) gives the address of a tensor, and none is freed."""
    table = _VirtualTable()
    last_allocating, last_freeing = _last_slots(table)
    method = _Method(lambda _, alignment, size, *__: allocate(alignment, size))
    # Python cannot be called to free, as that also happens while an exception is on its way.
    # This C function only returns 0.
    nothing = ctypes.CDLL(None).pthread_getconcurrency
    slots = range(_FIRST_SLOT, last_freeing + 1 + _SLOTS_THAT_RETURN_FALSE)
    table.override({slot: method if slot <= last_allocating else nothing for slot in slots})
