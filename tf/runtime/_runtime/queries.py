"""Asks a portable library about its ops.

Values cross as a list of 64-bit numbers. A list is its length and then its items, a string is a
list of bytes, and a float or a double is its bits.
"""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable, Iterator
from typing import Any

_Reply = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int64), ctypes.c_int64, ctypes.c_char_p)
# These are the struct module's formats for a number of each kind, and for its bits.
_FORMATS = {"float": ("f", "I"), "double": ("d", "q")}


def encode(value: Any, kind: str = "float") -> Iterator[int]:
    """`kind` says whether a Python float stands for a float or for a double."""
    if isinstance(value, list | tuple | bytes):
        yield len(value)
        for item in value:
            yield from encode(item, kind)
    elif isinstance(value, float):
        real, bits = _FORMATS[kind]
        yield struct.unpack(bits, struct.pack(real, value))[0]
    else:
        yield value


class Answer:
    """Reads the values of an answer in turn."""

    def __init__(self, numbers: list[int]) -> None:
        self.number: Callable[[], int] = iter(numbers).__next__

    def several(self, read: Callable[[], Any]) -> list[Any]:
        return [read() for _ in range(self.number())]

    def flag(self) -> bool:
        return bool(self.number())

    def data(self) -> bytes:
        return bytes(self.several(self.number))

    def text(self) -> str:
        return self.data().decode()

    def value(self, kind: str) -> Any:
        """Reads one item of an attribute."""
        if kind in _FORMATS:
            real, bits = _FORMATS[kind]
            return struct.unpack(real, struct.pack(bits, self.number()))[0]
        return {"bool": self.flag, "int": self.number, "string": self.data}[kind]()

    def shape(self) -> list[int | None] | None:
        """None stands for an unknown size, or for an unknown rank."""
        if (rank := self.number()) < 0:
            return None
        sizes = [self.number() for _ in range(rank)]
        return [None if size == -1 else size for size in sizes]


def ask(function: Any, *given: str | list[int]) -> Answer:
    """Calls a function of the library that answers with numbers, or else with an error."""
    replies: list[tuple[list[int], bytes | None]] = []
    arguments = [
        os.fsencode(x) if isinstance(x, str) else (ctypes.c_int64 * len(x))(*x) for x in given
    ]
    function.restype = None
    function(*arguments, _Reply(lambda data, count, error: replies.append((data[:count], error))))
    ((answer, error),) = replies
    if error is not None:  # TensorFlow's own shape functions raise this class too.
        raise ValueError(": ".join([*map(str, given[:1]), error.decode(errors="replace")]))
    return Answer(answer)


def reason(function: Any) -> str:
    """Calls a function of the library that names an obstacle. Returns "" if there is none."""
    function.restype = ctypes.c_char_p
    return str((function() or b"").decode())
