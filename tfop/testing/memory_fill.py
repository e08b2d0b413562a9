"""Fills new memory with a known byte, so that an unwritten output shows on every run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from tfop.testing.compare import Array
from tfop.testing.system import c_function

# As floats of any width, these are far from zero and from each other.
FILLS = (0x7B, 0xFA)
_M_PERTURB = -6
_fills = [0xFF]  # glibc takes the fill's complement, and 0 turns filling off.


def _apply() -> None:
    if mallopt := c_function("mallopt"):
        mallopt(_M_PERTURB, _fills[-1] ^ 0xFF)


@contextmanager
def filled_with(fill: int) -> Iterator[None]:
    _fills.append(fill)
    _apply()
    try:
        yield
    finally:
        _fills.pop()
        _apply()


def still_holds(array: Array, fill: int) -> Array:
    """Marks the elements that are still as they were allocated."""
    if array.dtype.hasobject:
        return np.zeros(array.shape, bool)
    as_bytes = np.frombuffer(array.tobytes(), np.uint8).reshape(*array.shape, array.itemsize)
    return np.asarray((as_bytes == fill).all(axis=-1))


def reaches_tensors(size: int) -> bool:
    """It does not under another malloc than glibc's, or where TensorFlow pools its memory."""
    for fill in FILLS:
        with filled_with(fill), tf.device("CPU"):
            fresh = tf.raw_ops.Empty(shape=[size // 4 + 1], dtype=tf.int32).numpy()
        if not (fresh.view("uint8") == fill).all():
            return False
    return True
