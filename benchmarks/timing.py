"""Comparing two functions on a machine whose speed drifts."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Comparison(NamedTuple):
    ours: float  # Median seconds for a call.
    peer: float
    ratio: float  # The median of each round's ratio.

    def verdict(self, target: float) -> str:
        return f"{self.ratio:.2f}" + (f", over the target of {target}" * (self.ratio > target))


def seconds_per_call(function: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - start) / calls


def compare(
    ours: Callable[[], object], peer: Callable[[], object], *, rounds: int, calls: int = 1
) -> Comparison:
    """Times both in each round, and swaps which goes first."""
    times: tuple[list[float], list[float]] = ([], [])
    for round_number in range(rounds):
        for side in (round_number % 2, 1 - round_number % 2):
            times[side].append(seconds_per_call((ours, peer)[side], calls))
    ratios = [ours_time / peer_time for ours_time, peer_time in zip(*times, strict=True)]
    return Comparison(*map(statistics.median, (*times, ratios)))


def compare_quick_calls(ours: Callable[[], object], peer: Callable[[], object]) -> Comparison:
    """Warms both up, then times 101 rounds of about 10 ms a side."""
    seconds_per_call(ours, 5)
    seconds_per_call(peer, 5)
    calls = max(1, round(0.01 / seconds_per_call(peer, 5)))
    return compare(ours, peer, rounds=101, calls=calls)
