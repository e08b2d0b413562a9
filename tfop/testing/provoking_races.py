"""Makes a race between threads likelier to show."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tfop.testing.system import IS_LINUX, c_function

_CORES_TO_OVERLAP = 1.3
_LONGEST_SECONDS = 10  # A kernel that mostly waits uses little CPU time.
_SECONDS_TO_WAKE = 2e-5


def _seconds_of_other_threads() -> float:
    return time.process_time() - time.thread_time()


class RaceBudget:
    """The time to spend on provoking a race, counted from now.

    On a busy machine threads overlap only when one is preempted, so it is in CPU time.
    """

    def __init__(self, cpu_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._start, self._cpu_start = time.monotonic(), time.process_time()
        self._others_start = _seconds_of_other_threads()

    def is_spent(self) -> bool:
        seconds, spent = time.monotonic() - self._start, time.process_time() - self._cpu_start
        if _seconds_of_other_threads() - self._others_start < _SECONDS_TO_WAKE:
            share = 0.5  # No other thread has woken, so there seems to be nothing to race with.
        else:  # With one core between them, threads seldom overlap.
            share = 1 if spent > _CORES_TO_OVERLAP * seconds else 2
        return spent >= share * self._cpu_seconds or seconds > _LONGEST_SECONDS


def _set_cores(own: set[int], of_others: set[int]) -> None:
    for thread in map(int, os.listdir("/proc/self/task")):
        with suppress(OSError):  # It has ended, or a sandbox forbids this.
            os.sched_setaffinity(thread, own if thread == threading.get_native_id() else of_others)


@contextmanager
def on_a_core_of_its_own() -> Iterator[None]:
    """Keeps this thread apart from its helpers, which a busy machine would run in turns with it."""
    if not IS_LINUX:
        yield
        return
    cores = os.sched_getaffinity(0)
    own = {c_function("sched_getcpu")()} & cores
    if own and own != cores:
        _set_cores(own, cores - own)
    try:
        yield
    finally:
        _set_cores(cores, cores)
