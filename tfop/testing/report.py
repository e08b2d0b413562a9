"""What check_op returns."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "skipped"]


class Failure(Exception):
    """Raised by a check that found a fault."""


class Mismatch(Failure):
    """Two results differ, which is no fault in an op that is meant to vary."""


class Skip(Exception):
    """Raised by a check that does not apply, with the reason."""


@dataclass(frozen=True)
class Result:
    check: str
    status: Status
    detail: str = ""
    sample: int | None = None  # The sample with this index failed.


@dataclass(frozen=True, repr=False)
class Report:
    """One result for each check. `report["xla"]` finds one, and `print(report)` shows all."""

    op: str
    samples: list[str]
    results: list[Result]

    def __getitem__(self, check: str) -> Result:
        return {result.check: result for result in self.results}[check]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def _with(self, status: Status) -> list[str]:
        return [result.check for result in self.results if result.status == status]

    @property
    def passed(self) -> list[str]:
        return self._with("passed")

    @property
    def failed(self) -> list[str]:
        return self._with("failed")

    @property
    def skipped(self) -> list[str]:
        return self._with("skipped")

    def __repr__(self) -> str:
        lines = [
            f"check_op({self.op}): {len(self.passed)} passed, {len(self.failed)} failed, "
            f"{len(self.skipped)} skipped"
        ]
        for result in self.results:
            detail = result.detail
            if result.sample is not None:
                detail = f"sample {result.sample}, {self.samples[result.sample]}:\n{detail}"
            status = "FAILED" if result.status == "failed" else result.status
            head = f"  {status:<8} {result.check:<17}"
            lines.append((head + textwrap.indent(detail, " " * len(head)).lstrip()).rstrip())
        return "\n".join(lines)


class CheckFailed(AssertionError):
    """Its text names each failed check and its sample. `report` has the other checks too."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        parts = []
        # An access out of bounds makes other checks fail too, whose advice then misleads.
        failed = sorted(self.report.failed, key=lambda check: check != "bounds")
        for result in (self.report[check] for check in failed):
            index = result.sample
            on = "" if index is None else f" on sample {index}, {self.report.samples[index]}"
            detail = textwrap.indent(result.detail, "  ")
            parts.append(f"{self.report.op} failed the check {result.check!r}{on}:\n{detail}")
        return "\n".join(parts)
