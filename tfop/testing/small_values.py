"""Elements that are wholly wrong, but so small that the default absolute tolerance hides it.

That tolerance is for terms that cancel, as in 1 + tanh(x), which leave an error of about the same
size at all inputs nearby. So the sample is scaled until the element is right. If the op is far
more precise there than the error was, rounding did not cause it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tfop.testing.case import Case, shapes_of
from tfop.testing.compare import EPSILON, Array, is_float, widened
from tfop.testing.report import Mismatch

_Run = Callable[[Sequence[Array]], list[Array]]

# These are shares of the expected value.
_WRONG, _RIGHT = 1e-2, 1e-4
# Below these, either side may have flushed a partial result to zero.
_NEAR_UNDERFLOW = {"float32": 1e-30, "float64": 1e-290}
_ELEMENTS_TRIED = 2
_DOUBLINGS, _BISECTIONS, _MOST_STEPS = 10, 14, 400
_MOST_CPU_SECONDS = 2.0


class _NoVerdict(Exception):
    """The scaled inputs have left the op's domain, or the time is spent."""


class _Point(NamedTuple):
    got: float
    wanted: float

    @property
    def error(self) -> float:
        return abs(self.got - self.wanted)

    def is_off_by(self, share: float) -> bool:
        return self.error > share * abs(self.wanted)


class _Element:
    """One element of one output, as the floats of the sample are scaled by 2 ** power."""

    def __init__(self, case: Case, runs: tuple[_Run, _Run], number: int, index: int) -> None:
        self._case, self._runs, self._number, self._index = case, runs, number, index
        self._deadline = time.process_time() + _MOST_CPU_SECONDS
        self._worst = 0.0  # This is the largest error where it is wholly wrong.

    def _at(self, power: float) -> _Point:
        if time.process_time() > self._deadline:
            raise _NoVerdict
        inputs = [
            np.asarray(widened(x) * 2.0**power).astype(x.dtype) if is_float(x) else x
            for x in self._case.inputs
        ]
        try:
            sides = [run(inputs) for run in self._runs]
        except Exception:
            raise _NoVerdict from None
        if any(shapes_of(side) != shapes_of(self._case.outputs) for side in sides):
            raise _NoVerdict
        point = _Point(*(float(side[self._number].flat[self._index]) for side in sides))
        if not np.isfinite(point).all():
            raise _NoVerdict
        if point.is_off_by(_WRONG):
            self._worst = max(self._worst, point.error)
        return point

    def _is_right(self, power: float) -> bool:
        point = self._at(power)
        return bool(point.wanted) and not point.is_off_by(_RIGHT)

    def _nearest_right(self, sign: int) -> float:
        powers = (sign * count for count in range(_DOUBLINGS + 1))
        if not (first := next(filter(self._is_right, powers), 0)):
            raise _NoVerdict
        wrong, right = float(first - sign), float(first)
        for _ in range(_BISECTIONS):
            middle = (wrong + right) / 2
            wrong, right = (wrong, middle) if self._is_right(middle) else (middle, right)
        return right

    def is_precise_nearby(self, sign: int) -> bool:
        """Walks on from where it becomes right. Rounding would show as an error or as a jump."""
        power = self._nearest_right(sign)
        worst, start = self._worst, self._at(power)
        step = 4 * max(EPSILON[x.dtype.name] for x in self._case.inputs if is_float(x))
        last = start
        for _ in range(_MOST_STEPS):
            power += sign * step
            point = self._at(power)
            change = abs(point.got - last.got)
            if point.error > worst / 100 or change > worst / 8:
                return False
            if abs(point.got - start.got) > 2 * worst:
                return True
            step *= 2 if change < worst / 64 else 0.5 if change > worst / 32 else 1
            last = point
        return False


def _suspects(got: Array, wanted: Array) -> list[int]:
    if got.dtype.name not in _NEAR_UNDERFLOW or not is_float(wanted):
        return []
    errors = np.abs(widened(got) - widened(wanted)).ravel()
    least = np.maximum(_WRONG * np.abs(widened(wanted)).ravel(), _NEAR_UNDERFLOW[got.dtype.name])
    found = np.flatnonzero(np.isfinite(errors) & (errors > least))
    return [int(index) for index in found[np.argsort(-errors[found])[:_ELEMENTS_TRIED]]]


def check_small_values(
    case: Case,
    actual: Sequence[Array],
    expected: Sequence[Array],
    runs: tuple[_Run, _Run],
    names: tuple[str, str],
) -> None:
    """Takes results that agree within the tolerance. `runs` are what gave them."""
    is_chosen = case.tolerance.atol is not None or (case.tolerance.rtol or 0) >= _WRONG
    if is_chosen or not any(map(is_float, case.inputs)):
        return
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        for index in _suspects(got, wanted):
            for sign in (-1, 1):
                with suppress(_NoVerdict):
                    if _Element(case, runs, number, index).is_precise_nearby(sign):
                        at = [int(each) for each in np.unravel_index(index, got.shape)]
                        raise Mismatch(
                            f"Output {number} at {at} is {got.flat[index]!s} {names[0]}, but "
                            f"{wanted.flat[index]!s} {names[1]}.\nThat is small, but it is no "
                            "rounding error, as both agree far more closely nearby. Look for a "
                            "cut-off. If you mean to have one, pass an atol."
                        )
