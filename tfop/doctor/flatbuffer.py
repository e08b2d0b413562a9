"""Reads the names of a TFLite model's custom ops. It needs no runtime, and trusts no offset."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator
from mmap import mmap

# These are the numbers of fields in TFLite's schema.
_MODEL_CODES, _MODEL_SUBGRAPHS, _MODEL_BUFFERS = 1, 2, 4
_SUBGRAPH_OPERATORS, _OPERATOR_CODE, _CUSTOM_NAME, _BUFFER_DATA = 3, 0, 1, 0
_MAX_TABLES = 2_000_000


class _Reader:
    def __init__(self, data: bytes | mmap) -> None:
        self._data = data
        self._tables = 0

    def number(self, kind: str, at: int) -> int:
        if not 0 <= at <= len(self._data) - struct.calcsize(kind):
            raise ValueError("an offset leads outside the file")
        return int(struct.unpack_from(f"<{kind}", self._data, at)[0])

    def follow(self, at: int) -> int:
        return at + self.number("I", at)

    def field(self, table: int, index: int) -> int | None:
        layout = table - self.number("i", table)
        entry = 4 + 2 * index
        offset = self.number("H", layout + entry) if entry < self.number("H", layout) else 0
        return table + offset if offset else None

    def vector(self, table: int, index: int, item_bytes: int) -> range:
        if (at := self.field(table, index)) is None:
            return range(0)
        start = self.follow(at) + 4
        end = start + item_bytes * self.number("I", start - 4)
        self.number("B", end - 1)
        return range(start, end, item_bytes)

    def tables(self, table: int, index: int) -> Iterator[int]:
        items = self.vector(table, index, 4)
        self._tables += len(items)
        if self._tables > _MAX_TABLES:
            raise ValueError("it claims millions of parts")
        return map(self.follow, items)

    def text(self, table: int, index: int) -> str:
        span = self.vector(table, index, 1)[:200]
        return self._data[span.start : span.stop].decode(errors="replace")


def custom_ops(data: bytes | mmap) -> Counter[str]:
    """Counts the nodes of each custom op. Raises ValueError if the model is damaged."""
    reader = _Reader(data)
    model = reader.follow(0)
    names = [reader.text(code, _CUSTOM_NAME) for code in reader.tables(model, _MODEL_CODES)]
    for buffer in reader.tables(model, _MODEL_BUFFERS):
        reader.vector(buffer, _BUFFER_DATA, 1)
    found: Counter[str] = Counter()
    subgraphs = list(reader.tables(model, _MODEL_SUBGRAPHS))
    if not subgraphs:
        raise ValueError("it has no graph")
    for subgraph in subgraphs:
        for operator in reader.tables(subgraph, _SUBGRAPH_OPERATORS):
            at = reader.field(operator, _OPERATOR_CODE)
            if (code := reader.number("I", at) if at else 0) >= len(names):
                raise ValueError("a node has no op")
            found[names[code]] += 1
    del found[""]
    return found
