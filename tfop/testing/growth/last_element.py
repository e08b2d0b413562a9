"""Whether the last element of a long input counts, in an op that mixes slices.

One term of a long sum is smaller than the rounding that the sum is allowed, and a repeated value
changes no maximum. So the last element is made to outweigh all the others.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tfop.testing.case import Case, with_shapes
from tfop.testing.compare import Array, is_float, kind_of, widened
from tfop.testing.growth.series import GrownSample, Run
from tfop.testing.report import Mismatch

_LARGEST_FLOAT16 = 3e4  # This leaves room for the other terms.


def mixes_slices(case: Case, grown: GrownSample) -> bool:
    return not all(grown.repeats(case, *each) for each in enumerate(grown.outputs))


def _with_heavy_end(inputs: Sequence[Array], grown: GrownSample, sign: int) -> list[Array]:
    changed = list(inputs)
    for at, _ in grown.axes.places:
        if is_float(x := inputs[at]):
            value = grown.elements * np.abs(widened(x)).max()
            changed[at] = x.copy()
            changed[at].flat[-1] = sign * (
                min(value, _LARGEST_FLOAT16) if x.itemsize == 2 else value
            )
    return changed


def _gap(first: Array, second: Array) -> float:
    """It is NaN if the two cannot be compared, and so fails each comparison."""
    if first.shape != second.shape or "strings" in (kind_of(first), kind_of(second)):
        return np.nan
    gap = float(np.abs(widened(first) - widened(second)).max(initial=0))
    return gap if np.isfinite(gap) else np.nan


def _results(runs: tuple[Run, Run], inputs: Sequence[Array]) -> list[tuple[Array, Array]]:
    try:
        return list(zip(runs[0](inputs), runs[1](inputs), strict=True))
    except Exception:  # The value has left the domain of one of them.
        return []


def check_last_element(
    case: Case,
    grown: GrownSample,
    actual: Sequence[Array],
    expected: Sequence[Array],
    runs: tuple[Run, Run],
    names: tuple[str, str],
) -> None:
    """`runs` are what gave `actual` and `expected`, on the grown sample."""
    if not any(is_float(grown.inputs[at]) for at, _ in grown.axes.places):
        return
    for sign in (1, -1):
        has_moved = False
        after = _results(runs, _with_heavy_end(grown.inputs, grown, sign))
        for number, ((got, wanted), before) in enumerate(zip(after, expected, strict=False)):
            change = _gap(wanted, before)
            if not change > _gap(before, np.zeros_like(before)) / 4:
                continue
            has_moved = True
            if not (_gap(actual[number], before) < change / 8 and _gap(got, wanted) > change / 2):
                continue
            # Both must take such a value alike where the input is short.
            short = _results(runs, _with_heavy_end(case.inputs, grown, sign))
            if short and _gap(*short[number]) < _gap(short[number][1], case.outputs[number]) / 100:
                at = np.unravel_index(np.abs(widened(got) - widened(wanted)).argmax(), got.shape)
                raise Mismatch(
                    f"{with_shapes(grown.inputs)} and a huge last element: "
                    f"Output {number} at {list(map(int, at))} is {got[at]!s} {names[0]}, but "
                    f"{wanted[at]!s} {names[1]}.\nIt is right at the sample's size. Check that "
                    "the kernel's loop takes each element once, also after its last whole vector."
                )
        if has_moved:
            return
