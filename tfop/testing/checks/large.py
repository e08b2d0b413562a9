"""The op on grown samples, against the reference."""

from __future__ import annotations

from tfop.testing import growth
from tfop.testing.case import Case, naming_shapes, shapes_of
from tfop.testing.checks.memory import check_written
from tfop.testing.compare import OP_AND_REFERENCE, Array, are_finite
from tfop.testing.growth.last_element import check_last_element, mixes_slices
from tfop.testing.growth.tolerance import check_alike
from tfop.testing.report import Mismatch, Skip

_ADVICE = "It is right at other sizes. Check how the kernel splits its loop, and its last vector."


def large(case: Case) -> str:
    if not (all_series := growth.all_series(case)):
        raise Skip("The op takes no larger form of the sample. Add a large sample of your own.")
    compares = case.has_reference and not case.excuse_to_vary()
    most, doubts = 0, []
    for series in all_series:
        comparison, last = _Comparison(case), None
        for last in series.samples():
            if compares:
                comparison.add(last)
        if last:
            most = max(most, last.elements)
            with naming_shapes(last.inputs):
                check_written(case, last.inputs)
            comparison.check_last_element()
            if compares and not comparison.has_counted:
                doubts.append(shapes_of(last.inputs))
    remark = f"It grew to {most:,} elements."
    if doubts:
        doubt = (
            f"The reference does not describe the op on the way to the input shapes {doubts[0]}. "
            "If it should, add such a sample."
        )
        if len(doubts) == len(all_series):
            raise Skip(doubt)
        return f"{remark} {doubt}"
    return remark


class _Comparison:
    """A reference may suit only the sample's shape, so it counts once it is right on another."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._expected = case.quietly_expected
        self._mismatch: Mismatch | None = None
        self._has_agreed = self._has_run = self._mixes = False
        self._longest: tuple[growth.GrownSample, list[Array]] | None = None

    @property
    def has_counted(self) -> bool:
        return self._has_run and not self._mismatch

    def add(self, grown: growth.GrownSample) -> None:
        try:
            expected = self._expected(grown.inputs)
        except Exception:
            return
        if not self._has_run:
            self._has_run, self._mixes = True, mixes_slices(self._case, grown)
        if self._mixes and are_finite(grown.outputs):
            self._longest = grown, expected
        try:
            self._has_agreed |= check_alike(
                self._case,
                grown,
                grown.outputs,
                expected,
                self._expected,
                OP_AND_REFERENCE,
                _ADVICE,
            )
        except Mismatch as error:
            self._case.skip_if_meant_to_vary(grown.inputs)
            self._mismatch = self._mismatch or error
        if self._mismatch and self._has_agreed:
            raise self._mismatch

    def check_last_element(self) -> None:
        if self._longest and self.has_counted:
            grown, expected = self._longest
            runs = (self._case.run, self._expected)
            check_last_element(self._case, grown, grown.outputs, expected, runs, OP_AND_REFERENCE)
