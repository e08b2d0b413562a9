"""Grows a sample step by step, for as long as the op accepts that and it stays cheap."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfop.testing import worker
from tfop.testing.case import Case, with_shapes
from tfop.testing.compare import Array
from tfop.testing.growth.axes import Axes, guesses, mixed_order, sorted_order, tiled_order
from tfop.testing.report import Failure

Run = Callable[[Sequence[Array]], list[Array]]

# TensorFlow and portable ops split even their cheapest loops well before this.
_MOST_ELEMENTS = 1 << 20
# These give just over one vector, whole vectors of any dtype, and a tail for each width of vector.
_SHORT_LENGTHS = (19, 64, 127)
_ELEMENTS = tuple(1 << power for power in range(10, 21, 2))
_ELEMENTS_ON_INNER_AXES = 1 << 16
_MOST_SERIES = 8
_MOST_OUTPUT_ELEMENTS = 16 * _MOST_ELEMENTS
_MOST_CPU_SECONDS = 1.0  # This is for one step, with what the caller does on it.


@dataclass(frozen=True)
class GrownSample:
    """A grown sample, and what the op made of it."""

    inputs: list[Array]
    outputs: list[Array]
    axes: Axes
    order: Array  # Each slice repeats the sample's slice with this index.

    @classmethod
    def of_sample(cls, case: Case) -> GrownSample:
        """The sample itself has not grown, so all of it counts as one slice."""
        return cls(case.inputs, case.outputs, Axes((), 1), np.zeros(1, int))

    @property
    def elements(self) -> int:
        return max((x.size for x in self.inputs), default=0)

    def repeats(self, case: Case, number: int, output: Array) -> bool:
        """Whether this output only repeats slices of the sample's, so the op does not mix them."""
        small = case.outputs[number]
        tolerance = replace(case.tolerance, slack=10)
        return any(
            tolerance.agree([small.take(self.order, axis)], [output])
            for axis, size in enumerate(small.shape)
            if size == self.axes.length and output.shape[axis : axis + 1] == self.order.shape
        )


def announce(inputs: Sequence[Array]) -> None:
    """Makes a crash name these shapes, which may not be the sample's."""
    worker.announce(f"{with_shapes(inputs)}:")


class _Cost(NamedTuple):
    length: int
    output_elements: int
    seconds: float


def _is_affordable(length: int, costs: list[_Cost]) -> bool:
    """Extrapolates, since an op may be quadratic in its time or in its output."""
    before, last = costs[max(len(costs) - 2, 0)], costs[-1]

    def predicted(earlier: float, later: float, most_power: float) -> float:
        power = 1.0
        if last.length > before.length and earlier > 0 and later > 0:
            power = np.log(later / earlier) / np.log(last.length / before.length)
        return float(later * (length / last.length) ** np.clip(power, 0, most_power))

    # The first two lengths are too close for their times to tell a trend.
    seconds = predicted(before.seconds, last.seconds, 2) if len(costs) > 2 else last.seconds
    elements = predicted(before.output_elements, last.output_elements, np.inf)
    return seconds < _MOST_CPU_SECONDS and elements < _MOST_OUTPUT_ELEMENTS


@dataclass(frozen=True)
class Series:
    """Ever larger forms of the sample, along axes that the op lets grow."""

    case: Case
    run: Run
    axes: Axes
    order: Callable[[int, int], Array] = mixed_order
    most_elements: int = _MOST_ELEMENTS

    def at_length(self, length: int) -> GrownSample | None:
        """Returns None if the op refuses it, or takes it for something else, such as a shape."""
        order = self.order(self.axes.length, length)
        inputs = self.axes.take(self.case.inputs, order)
        announce(inputs)
        try:
            outputs = self.run(inputs)
        except Failure:
            raise
        except Exception:
            return None
        if [y.ndim for y in outputs] != [y.ndim for y in self.case.outputs]:
            return None
        return GrownSample(inputs, outputs, self.axes, order)

    @property
    def step(self) -> int:
        return self.axes.length if self.order is tiled_order else 1

    def _lengths(self, most_elements: int) -> list[int]:
        length, step = self.axes.length, self.step
        in_a_slice = max(x.shape[1] for x in self.axes.slices(self.case.inputs))
        most = min(most_elements, self.most_elements)
        short = [n * step for n in (length // step + 1, *_SHORT_LENGTHS)] + [length + -length % 64]
        long = [((n // (in_a_slice * step) + 1) | 1) * step for n in _ELEMENTS if n <= most]
        found = {n for n in short if n * in_a_slice <= _MOST_ELEMENTS and n % step == 0}
        found |= {n for n in long if n > max(found, default=0)}
        return sorted(n for n in found | {length + step} if n > length)

    def samples(self, most_elements: int = _MOST_ELEMENTS) -> Iterator[GrownSample]:
        """Yields them from short to long, up to just past that many elements."""
        costs: list[_Cost] = []
        for length in self._lengths(most_elements):
            if costs and not _is_affordable(length, costs):
                return
            start = time.process_time()
            if grown := self.at_length(length):
                yield grown
                elements = sum(y.size for y in grown.outputs)
                costs.append(_Cost(length, elements, time.process_time() - start))


def _first_accepted(case: Case, run: Run, position: int, axis: int) -> Series | None:
    for axes in guesses(case.inputs, position, axis):
        series = Series(case, run, axes)
        grown = series.at_length(axes.length + 1)
        # An op that mixes slices may count on their order, without checking it.
        if grown and all(grown.repeats(case, *each) for each in enumerate(grown.outputs)):
            return series
        if axes.has_sorted_input(case.inputs):
            series = replace(series, order=sorted_order)
            grown = series.at_length(axes.length + 1)
        if grown:
            return series
        # It may need whole groups of slices, such as pairs.
        series = replace(series, order=tiled_order)
        if series.at_length(2 * axes.length):
            return series
    return None


def all_series(case: Case, run: Run | None = None) -> list[Series]:
    """Returns one for each axis that can grow. The first and the last go furthest."""
    found: list[Series] = []
    for position, array in enumerate(case.inputs):
        for axis in range(array.ndim if array.size else 0):
            is_new = not any((position, axis) in series.axes.places for series in found)
            if not is_new or len(found) >= _MOST_SERIES:
                continue
            if series := _first_accepted(case, run or case.run, position, axis):
                found.append(series)
    found[1:-1] = [replace(series, most_elements=_ELEMENTS_ON_INNER_AXES) for series in found[1:-1]]
    return found
