"""The sample with one input reshaped, so that it disagrees with the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tfop.testing.compare import Array

# A list of inputs can be long, and its items are alike.
_INPUTS_AT_EACH_END = 6


def _reshaped(array: Array) -> Iterator[Array]:
    """Values are never invented, as an op may have a domain."""
    for axis, size in enumerate(array.shape):
        # A rule may broadcast a length of 1, although its kernel does not.
        for length in (size - 1, size + 1, 1):
            if length:
                yield array.take(np.arange(length) % size, axis)
    if array.ndim:
        yield array[0, ...]
        yield array[..., 0]


def with_mismatched_shapes(inputs: Sequence[Array]) -> Iterator[list[Array]]:
    """Empty inputs come last, as a kernel that reads one crashes before a guard can name it."""
    ends = {*range(len(inputs))[:_INPUTS_AT_EACH_END], *range(len(inputs))[-_INPUTS_AT_EACH_END:]}
    chosen = [(at, x) for at, x in enumerate(inputs) if at in ends and x.size]
    changes = [(at, other) for at, x in chosen for other in _reshaped(x)]
    if len(inputs) > 1:  # The check `empty` has the case of a single input.
        changes += [(at, x.take([], axis)) for at, x in chosen for axis in range(x.ndim)]
    for at, other in {(at, x.shape): (at, x) for at, x in changes}.values():
        if other.shape != inputs[at].shape:
            yield [*inputs[:at], other, *inputs[at + 1 :]]
