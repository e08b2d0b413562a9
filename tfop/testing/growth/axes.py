"""Which axes of the inputs can grow together, and what they are filled with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfop.testing.compare import Array


@dataclass(frozen=True)
class Axes:
    """At most one axis of each input, all of one length. A slice is one index along them all."""

    places: tuple[tuple[int, int], ...]  # Each is the position of an input, and its axis.
    length: int

    def take(self, inputs: Sequence[Array], order: Array) -> list[Array]:
        """Picks these slices. Values are never invented, as an op may have a domain."""
        axis_of = dict(self.places)
        return [x.take(order, axis_of[at]) if at in axis_of else x for at, x in enumerate(inputs)]

    def slices(self, inputs: Sequence[Array]) -> list[Array]:
        """Returns each growing input as a matrix, with a row for a slice."""
        moved = (np.moveaxis(inputs[at], axis, 0) for at, axis in self.places)
        return [x.reshape(len(x), -1) for x in moved]

    def has_sorted_input(self, inputs: Sequence[Array]) -> bool:
        numbers = (x for x in self.slices(inputs) if x.dtype.kind not in "OSUTc")
        columns = (x.astype(np.float64) for x in numbers)
        steps = [np.diff(x, axis=0) for x in columns]
        # The second suits the indices of a sparse tensor, which are sorted by their first column.
        return any((d >= 0).all() or (d[:, 0] >= 0).all() or (d <= 0).all() for d in steps)


def guesses(inputs: Sequence[Array], position: int, axis: int) -> list[Axes]:
    """Returns the axes that may have to grow with this one, the likeliest first."""
    length, from_end = inputs[position].shape[axis], axis - inputs[position].ndim
    matching = {
        at: [each for each, size in enumerate(x.shape) if size == length]
        for at, x in enumerate(inputs)
        if at != position and x.size
    }
    partners = [
        [(at, axis) for at, found in matching.items() if axis in found],
        [
            (at, a)
            for at, found in matching.items()
            for a in found
            if a - inputs[at].ndim == from_end
        ],
        [(at, found[0]) for at, found in matching.items() if found],
        [(at, found[-1]) for at, found in matching.items() if found],
    ]
    groups = [(*each, (position, axis)) for each in (*filter(None, partners), [])]
    return [Axes(places, length) for places in dict.fromkeys(tuple(sorted(g)) for g in groups)]


def mixed_order(length: int, count: int) -> Array:
    """Starts as the sample does. It has no period, and drifts, so no two long ranges look alike."""
    random = np.random.default_rng(count)
    drifting = np.arange(count) * length // count
    order = np.where(random.random(count) < 0.5, drifting, random.integers(length, size=count))
    order[:length] = np.arange(length)
    return order


def sorted_order(length: int, count: int) -> Array:
    return np.arange(count) * length // count


def tiled_order(length: int, count: int) -> Array:
    return np.arange(count) % length
