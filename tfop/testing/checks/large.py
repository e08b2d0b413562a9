"""The op on grown samples, against the reference."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import partial

from tfop.testing import growth
from tfop.testing.case import Case, shapes_of
from tfop.testing.checks.memory import check_written
from tfop.testing.compare import Array, are_finite
from tfop.testing.growth.last_element import check_last_element, mixes_slices
from tfop.testing.growth.tolerance import check_alike
from tfop.testing.report import Failure, Mismatch, Skip

_NAMES = ("from the op", "from the reference")
_ADVICE = "It is right at other sizes. Check how the kernel splits its loop, and its last vector."


def large(case: Case) -> str:
    if not (ways := growth.ways(case)):
        raise Skip("The op takes no larger form of the sample. Add a large sample of your own.")
    compares = case.has_reference and not case.excuse_to_vary()
    most, doubts = 0, []
    for way in ways:
        comparison, last = _Comparison(case), None
        for last in way.rungs():
            if compares:
                comparison.add(last)
        if last:
            most = max(most, last.elements)
            try:
                check_written(case, last.inputs)
            except Failure as error:
                raise error.about(f"With the input shapes {shapes_of(last.inputs)}") from None
            comparison.check_last_element()
            if compares and not comparison.has_counted:
                doubts.append(shapes_of(last.inputs))
    remark = f"It grew to {most:,} elements."
    if doubts:
        doubt = (
            f"The reference does not describe the op on the way to the input shapes {doubts[0]}. "
            "If it should, add such a sample."
        )
        if len(doubts) == len(ways):
            raise Skip(doubt)
        return f"{remark} {doubt}"
    return remark


def _quietly_expected(case: Case, inputs: Sequence[Array]) -> list[Array]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return case.expected(inputs)


class _Comparison:
    """A reference may suit only the sample's shape, so it counts once it is right on another."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._expected = partial(_quietly_expected, case)
        self._mismatch: Mismatch | None = None
        self._has_agreed = self._has_run = self._mixes = False
        self._longest: tuple[growth.Rung, list[Array]] | None = None

    @property
    def has_counted(self) -> bool:
        return self._has_run and not self._mismatch

    def add(self, rung: growth.Rung) -> None:
        try:
            expected = self._expected(rung.inputs)
        except Exception:
            return
        if not self._has_run:
            self._has_run, self._mixes = True, mixes_slices(self._case, rung)
        if self._mixes and are_finite(rung.outputs):
            self._longest = rung, expected
        try:
            self._has_agreed |= check_alike(
                self._case, rung, rung.outputs, expected, self._expected, _NAMES, _ADVICE
            )
        except Mismatch as error:
            self._case.skip_if_meant_to_vary(rung.inputs)
            self._mismatch = self._mismatch or error
        if self._mismatch and self._has_agreed:
            raise self._mismatch

    def check_last_element(self) -> None:
        if self._longest and self.has_counted:
            rung, expected = self._longest
            runs = (self._case.run, self._expected)
            check_last_element(self._case, rung, rung.outputs, expected, runs, _NAMES)
