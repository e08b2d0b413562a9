"""Sums up a program's output in one row of the port's table."""

from __future__ import annotations

import re
from dataclasses import dataclass

_LACKS_A_GPU = re.compile(
    r"(?s)(No OpKernel was registered|Could not find device for node).*device='GPU'"
    r"|Cannot assign a device for operation.*device:GPU"
)
# unittest and pytest start the report of each failed test so.
_FAILURE = re.compile(r"(?m)^(?:={70}\n(?:ERROR|FAIL): |_+ \S.* _+$)")
_ERROR = re.compile(r"(?m)^(?:E +)?(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)|\berror: (.*)")
_LONGEST_REASON = 160


@dataclass(frozen=True)
class Verdict:
    subject: str
    passed: bool
    detail: str
    is_essential: bool = True  # If it fails, an op does not load.
    is_empty: bool = False  # It is a file of tests, none of which has run.


def reason_in(output: str) -> str:
    output = re.sub(r"(?m)^[EIW]\d{4} .*", "", output)  # TensorFlow's log is full of alarms.
    error = _ERROR.search(output)
    reason = error[1] or error[2] if error else " ".join(output.split())
    if reason.startswith("ModuleNotFoundError"):
        reason += ". List its package under [tool.tfop]."
    return reason[:_LONGEST_REASON] or "It printed nothing."


def _counts(output: str) -> dict[str, int]:
    """Reads the summary of pytest or of unittest."""
    if summary := re.findall(r"(?m)^=* ?(\d+ [a-z]+.*?) in [\d.]+s", output):
        found = {kind: int(n) for n, kind in re.findall(r"(\d+) ([a-z]+?)s?\b", summary[-1])}
        failed = found.get("failed", 0) + found.get("error", 0)
        return {
            "passed": found.get("passed", 0),
            "failed": failed,
            "skipped": found.get("skipped", 0),
        }
    if not (ran := re.findall(r"(?m)^Ran (\d+) tests? in .*\n+(?:OK|FAILED)(.*)", output)):
        return {}
    found = {kind: int(count) for kind, count in re.findall(r"(\w+)=(\d+)", ran[-1][1])}
    failed, skipped = found.get("failures", 0) + found.get("errors", 0), found.get("skipped", 0)
    passed = max(int(ran[-1][0]) - failed - skipped, 0)
    # tf.test.TestCase has a helper whose name makes it look like a test.
    return {"passed": passed, "failed": failed, "skipped": skipped - output.count("Not a test.")}


def of_test(subject: str, passed: bool, output: str) -> Verdict:
    """A test that fails only for want of a GPU says nothing against the port."""
    counts, reports = _counts(output), _FAILURE.split(output)[1:] or ([] if passed else [output])
    others = [each for each in reports if not _LACKS_A_GPU.search(each)]
    if for_a_gpu := len(reports) - len(others):
        counts |= {"failed": len(others), "not run for want of a GPU": for_a_gpu}
    passed = (passed or bool(for_a_gpu)) and not (others and counts.get("failed"))
    numbers = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count > 0)
    details = [numbers, "" if passed else reason_in(next(iter(others), output))]
    is_empty = passed and bool(counts) and not counts.get("passed")
    detail = ": ".join(filter(None, details)) or ("no test" if counts else "runs")
    return Verdict(subject, passed, detail, is_essential=False, is_empty=is_empty)


def table(verdicts: list[Verdict]) -> str:
    width = max(len(each.subject) for each in verdicts) + 2
    marks = ("--" if x.is_empty else "ok" if x.passed else "FAILS" for x in verdicts)
    rows = zip(marks, verdicts, strict=True)
    return "\n".join(f"{mark:<7}{each.subject:<{width}}{each.detail}" for mark, each in rows)
