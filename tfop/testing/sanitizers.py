"""Sanitizers in the process that runs the op."""

from __future__ import annotations

import re

from tfop.testing.system import c_function

_ALLOCATORS = {"AddressSanitizer": "__asan_init", "ThreadSanitizer": "__tsan_init"}
_FIRST_LINE = re.compile(r"(?m)^.*(?:(?:ERROR|WARNING): \w+Sanitizer: |:\d+: runtime error: )")


def owner_of_memory() -> str | None:
    """Names the sanitizer that has replaced malloc, if one has."""
    return next((name for name, symbol in _ALLOCATORS.items() if c_function(symbol)), None)


def report_in(log: str) -> str | None:
    """Returns all that follows the start of the first report."""
    start = _FIRST_LINE.search(log)
    return log[start.start() :].strip() if start else None
