"""The sizes of windows and images, as both frameworks' functions take them."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral

Size = int | Sequence[int]  # A height and a width, or one number for both.


def pair(size: Size | None) -> list[int]:
    if size is None:
        return []
    return [int(size)] * 2 if isinstance(size, int | Integral) else list(size)
