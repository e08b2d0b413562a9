"""Finite differences of a weighted sum of an op's outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfop.testing.compare import EPSILON, Array, differs, is_float

STEP = {"float64": 1e-5, "float32": 4e-3}
_ELEMENTS_TRIED = 48
_FEWEST_ULPS = 32  # Below this, steps of different lengths round to the same.


def output_weights(outputs: Sequence[Array]) -> list[Array]:
    """They are uneven, so that a gradient that ignores or reorders its argument shows."""
    random = np.random.default_rng(0)
    shapes = [(y.shape, y.dtype) for y in outputs if is_float(y)]
    return [random.uniform(0.5, 1.5, shape).astype(dtype) for shape, dtype in shapes]


class Estimate(NamedTuple):
    """The true slope lies between the two one-sided differences, even at a kink."""

    middle: float
    spread: float  # Either of the two lies this far from the middle.
    noise: float  # Rounding may add this much to the spread.
    direction: Array
    relative_step: float  # No element moves by a larger share of itself.

    def allows(self, slope: float, margin: float) -> bool:
        return bool(abs(slope - self.middle) <= self.spread + self.noise + margin)


class Differences:
    """Estimates the slopes of the weighted sum of the outputs."""

    def __init__(self, run: Callable[[list[Array]], list[Array]], inputs: list[Array]) -> None:
        self._run = run
        outputs = list(filter(is_float, self._run(inputs)))
        # An output that is NaN or infinite has no slope, so it gets no weight.
        self.weights = [
            np.where(np.isfinite(y), w, np.zeros_like(w))
            for y, w in zip(outputs, output_weights(outputs), strict=True)
        ]
        self._weights = [w.astype(np.float64) for w in self.weights]
        self.inputs = self._widest(inputs)
        outputs = list(filter(is_float, self._run(self.inputs)))
        self._epsilon = max(EPSILON[y.dtype.name] for y in outputs)
        self._base = [y.astype(np.float64) for y in outputs]

    def _widest(self, inputs: list[Array]) -> list[Array]:
        """Takes the differences in the widest dtype that the op accepts."""
        floats = [position for position, x in enumerate(inputs) if is_float(x)]
        # An op may fix the dtype of one input, such as an index.
        choices = [floats, *([each for each in floats if each != fixed] for fixed in floats)]
        for dtype in (np.float64, np.float32):
            for chosen in filter(None, choices):
                wider = [
                    x.astype(np.promote_types(x.dtype if x.itemsize > 2 else dtype, dtype))
                    if position in chosen
                    else x
                    for position, x in enumerate(inputs)
                ]
                with suppress(tf.errors.OpError, TypeError, ValueError):
                    self._run(wider)
                    return wider
        return inputs

    @property
    def are_all_finite(self) -> bool:
        return all(w.all() for w in self._weights) and all(
            np.isfinite(x).all() for x in filter(is_float, self.inputs)
        )

    def _outputs_with(self, position: int, moved: Array) -> list[Array]:
        outputs = self._run([*self.inputs[:position], moved, *self.inputs[position + 1 :]])
        return [y.astype(np.float64) for y in filter(is_float, outputs)]

    def _change(self, position: int, moved: Array) -> tuple[float, float]:
        """Returns the change of the weighted sum, and its rounding error."""
        outputs = self._outputs_with(position, moved)
        change = size = 0.0
        for y, base, w in zip(outputs, self._base, self._weights, strict=True):
            counts = np.isfinite(base) & (w != 0)
            change += np.sum((w * (y - base))[counts])
            terms, is_moved = np.abs(w * base), counts & (y != base)
            # Where nothing moved, any output may have swallowed the step.
            largest = np.max(terms[is_moved if is_moved.any() else counts], initial=0)
            size += np.linalg.norm(terms[is_moved]) + largest
        return change, 4 * self._epsilon * size

    def _moved(self, position: int, direction: Array, scale: float) -> Array:
        x = self.inputs[position]
        size = np.maximum(np.abs(np.nan_to_num(x, posinf=0, neginf=0)), 1)
        return np.asarray(x + scale * STEP[x.dtype.name] * size * direction).astype(x.dtype)

    def estimate(self, position: int, direction: Array, scale: float = 1) -> Estimate | None:
        """Gives None if the step is too short, leaves the op's domain, or changes a shape."""
        x = self.inputs[position]
        ahead = self._moved(position, direction, scale)
        # The dtype has rounded the step, so this is what really moved.
        shift = np.asarray(np.nan_to_num(ahead.astype(np.float64) - x))
        if not (length := np.abs(shift).max()):
            return None
        try:
            rise, noise = self._change(position, ahead)
            fall, _ = self._change(position, np.asarray(x - shift).astype(x.dtype))
        except (tf.errors.InvalidArgumentError, ValueError):
            return None
        numbers = np.array([(rise - fall) / 2, abs(rise + fall) / 2, noise]) / length
        if not np.isfinite(numbers).all():
            return None
        relative_step = np.max(np.abs(np.asarray(shift / x)[x != 0]), initial=0)
        if 0 < relative_step < _FEWEST_ULPS * EPSILON[x.dtype.name] and not shift[x == 0].any():
            return None
        return Estimate(numbers[0], numbers[1], numbers[2], shift / length, relative_step)

    def moves_only_its_own_output(self, position: int, direction: Array) -> bool:
        """That holds for an element of an elementwise op, where its output is finite."""
        outputs = self._outputs_with(position, self._moved(position, direction, 1))
        return all(
            np.array_equal(differs(y, base), direction != 0) and w[direction != 0].all()
            for y, base, w in zip(outputs, self._base, self._weights, strict=True)
        )


def directions(may_move: Array) -> Iterator[tuple[str, Array]]:
    """Moves single elements, at the ends and at random, and then all if some were left out."""
    random = np.random.default_rng(0)
    size, shape = may_move.size, may_move.shape
    chosen = [0, size - 1, *random.permutation(size)[:_ELEMENTS_TRIED]] if size else []
    for flat in sorted({*chosen, *np.flatnonzero(~may_move)[:_ELEMENTS_TRIED]}):
        direction = np.zeros(shape)
        direction.flat[flat] = 1
        yield f"at {[int(i) for i in np.unravel_index(flat, shape)]}", direction
    if size > _ELEMENTS_TRIED:
        yield "in a random direction", random.uniform(-1, 1, shape) * may_move
