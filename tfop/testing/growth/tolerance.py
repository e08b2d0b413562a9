"""Compares results on a grown sample, where two sound ones can differ more than on a small one.

An op that mixes slices adds up more rounding, and meets ties, overflow and singular matrices that
the sample did not have. An op that treats each slice by itself has none of these excuses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tfop.testing.case import Case, naming_shapes, shapes_of
from tfop.testing.compare import EPSILON, Array, differs, kind_of, widened
from tfop.testing.growth.series import GrownSample, Run

_SLACK = 10  # A longer loop may add in another order.
_HOPELESS_ROUNDING = 0.25
_NOISE_TO_TELL_SLICES_APART = 0.05
_TIES_TRIED = 1000
# Below these, one side may have flushed a partial result to zero.
_NEAR_UNDERFLOW, _NEAR_UNDERFLOW_IN_FLOAT64 = 1e-35, 1e-300


def check_alike(
    case: Case,
    grown: GrownSample,
    actual: Sequence[Array],
    expected: Sequence[Array],
    recompute: Run,
    names: tuple[str, str],
    advice: str = "",
    run: Run | None = None,
) -> bool:
    """Raises a Mismatch if they differ, or returns False if rounding explains that.

    `recompute` is what gave `expected`. It shows how much the result moves with the inputs.
    `run` is what gave `actual`, if that was not a plain call of the op.
    """
    tolerance = replace(case.tolerance, slack=_SLACK)
    if shapes_of(actual) == shapes_of(expected):
        expected = list(map(_wrapped_around, expected, actual))
        if tolerance.agree(actual, expected):
            return True
        allowance = _RoundingAllowance(case, grown, expected, recompute, run or case.run)
        actual = list(actual)
        for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
            if not tolerance.agree([got], [wanted]) and not grown.repeats(case, number, wanted):
                wrong = tolerance.mismatches(got, wanted)
                if allowance.explains(number, got, wrong):
                    actual[number] = wanted
    with naming_shapes(grown.inputs):
        tolerance.check(actual, expected, names, advice)
    return False


def _wrapped_around(expected: Array, actual: Array) -> Array:
    """NumPy adds integers in 64 bits, and TensorFlow in their own dtype."""
    are_integers = expected.dtype.kind in "iu" and actual.dtype.kind in "iu"
    return expected.astype(actual.dtype, copy=False) if are_integers else expected


class _RoundingAllowance:
    def __init__(
        self, case: Case, grown: GrownSample, expected: Sequence[Array], recompute: Run, run: Run
    ) -> None:
        self._run = run
        self._case, self._grown, self._expected, self._recompute = case, grown, expected, recompute
        dtypes = (array.dtype.name for array in (*grown.inputs, *grown.outputs))
        self._epsilon = max(EPSILON.get(dtype, 0) for dtype in dtypes)
        # A sum of every element can err by this share of the sum of their sizes.
        self._rounding = self._epsilon * grown.elements / 2

    @cached_property
    def _shaken(self) -> Sequence[Array]:
        size = self._epsilon * (2 + self._grown.elements**0.5)
        return self._run_changed(self._recompute, _noise(size)) or self._expected

    @cached_property
    def _raised(self) -> Sequence[Array]:
        raised = self._run_changed(self._recompute, lambda x: self._rounding * np.abs(x))
        return raised or self._expected

    def _run_changed(self, run: Run, change: Callable[[Array], Array]) -> list[Array] | None:
        inputs = [
            np.asarray(widened(x) + change(widened(x))).astype(x.dtype)
            if x.dtype.name in EPSILON
            else x
            for x in self._grown.inputs
        ]
        try:
            moved = run(inputs)
        except Exception:  # The inputs have left its domain.
            return None
        return moved if shapes_of(moved) == shapes_of(self._expected) else None

    def explains(self, number: int, got: Array, wrong: Array) -> bool:
        wanted = self._expected[number]
        if got.dtype.name not in EPSILON or kind_of(wanted) != kind_of(got):
            moved = differs(self._shaken[number], wanted)
            return wrong.sum() <= 4 * moved.sum() or self._are_ties(got[wrong], wanted[wrong])
        if self._rounding > _HOPELESS_ROUNDING or self._is_singular(number, got[wrong]):
            return True
        if _leaves_range(got, wanted, self._case.outputs[number]):
            return True
        shaken, raised = (_distance(y[number], wanted) for y in (self._shaken, self._raised))
        allowed = self._rounding * np.abs(widened(wanted[wrong])) + raised + _SLACK * shaken
        return bool((np.abs(widened(got[wrong]) - widened(wanted[wrong])) <= allowed).all())

    def _is_singular(self, number: int, wrong_values: Array) -> bool:
        """Whether the op gives no number only because slices repeat, as rows of a matrix do."""
        if np.isfinite(wrong_values).all():
            return False
        distinct = self._run_changed(self._run, _noise(_NOISE_TO_TELL_SLICES_APART))
        return distinct is not None and bool(np.isfinite(distinct[number]).all())

    def _are_ties(self, got: Array, wanted: Array) -> bool:
        """Whether both are positions of slices, which hold a value in common."""
        if kind_of(got) != "integers" or kind_of(wanted) != "integers":
            return False
        pairs = np.stack([got[:_TIES_TRIED], wanted[:_TIES_TRIED]]).astype(np.int64)
        if pairs.min() < 0 or pairs.max() >= len(self._grown.order):
            return False
        slices = self._grown.axes.slices(self._grown.inputs)
        return any((x[pairs[0]] == x[pairs[1]]).any(axis=1).all() for x in slices)


def _noise(size: float) -> Callable[[Array], Array]:
    random = np.random.default_rng(0)
    return lambda x: x * random.uniform(-size, size, x.shape)


def _distance(first: Array, second: Array) -> float:
    gaps = np.abs(widened(first) - widened(second))
    return float(np.max(gaps[np.isfinite(gaps)], initial=0))


def _leaves_range(got: Array, wanted: Array, of_sample: Array) -> bool:
    """Whether growing made it overflow or underflow, as a long product does."""
    if not np.isfinite(widened(of_sample)).all():
        return False
    sizes = np.abs(widened(wanted.astype(got.dtype)))
    smallest = _NEAR_UNDERFLOW_IN_FLOAT64 if got.real.itemsize == 8 else _NEAR_UNDERFLOW
    is_lost = (sizes == 0) & ~np.isfinite(widened(got))  # Zero times infinity is NaN.
    return bool((~np.isfinite(sizes) | is_lost | ((sizes > 0) & (sizes < smallest))).any())
