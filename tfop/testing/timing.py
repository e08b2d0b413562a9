"""Comparing two functions on a machine whose speed drifts."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

Call = Callable[[], object]

_ROUNDS, _FEWEST_ROUNDS = 101, 5
_SECONDS_A_ROUND, _MOST_SECONDS = 0.01, 30


class Comparison(NamedTuple):
    ours: float  # The times are median seconds for a call.
    peer: float
    ratio: float  # This is the median of the rounds' ratios.
    spread: tuple[float, float]  # Half of those ratios lie between these two.

    @classmethod
    def of(cls, ours: Sequence[float], peer: Sequence[float]) -> Comparison:
        """Takes each side's time in each round."""
        ratios = [ours_time / peer_time for ours_time, peer_time in zip(ours, peer, strict=True)]
        medians = statistics.median(ours), statistics.median(peer), statistics.median(ratios)
        return cls(*medians, middle_half(ratios))

    def verdict(self, target: float, digits: int = 2) -> str:
        over = f", over the target of {target}" if self.ratio > target else ""
        return f"{self.ratio:.{digits}f}{over}"


def middle_half(values: Sequence[float]) -> tuple[float, float]:
    if len(values) == 1:
        return values[0], values[0]
    low, _, high = statistics.quantiles(values, method="inclusive")
    return low, high


def seconds_per_call(function: Call, calls: int, wait: Call | None = None) -> float:
    """`wait` returns once the work is done, where a call only starts it."""
    start = time.perf_counter()
    for _ in range(calls):
        function()
    if wait:
        wait()
    return (time.perf_counter() - start) / calls


def take_turns(
    sides: Sequence[Call], rounds: int, calls: int, wait: Call | None = None
) -> list[list[float]]:
    """Times every side in each round, and reverses their order each time."""
    times: list[list[float]] = [[] for _ in sides]
    turns = list(zip(sides, times, strict=True))
    for _ in range(rounds):
        for function, taken in turns:
            taken.append(seconds_per_call(function, calls, wait))
        turns.reverse()
    return times


def compare(ours: Call, peer: Call, *, rounds: int, calls: int = 1) -> Comparison:
    return Comparison.of(*take_turns((ours, peer), rounds, calls))


def calibrate(sides: Sequence[Call], wait: Call | None = None) -> tuple[int, int]:
    """Warms them up. Returns the rounds, and the calls that take the slowest side about 10 ms."""
    for function in sides:
        seconds_per_call(function, 5, wait)
    seconds = [seconds_per_call(function, 5, wait) for function in sides]
    calls = max(1, round(_SECONDS_A_ROUND / max(seconds)))
    affordable = int(_MOST_SECONDS / (calls * sum(seconds)))
    return max(_FEWEST_ROUNDS, min(_ROUNDS, affordable)), calls
