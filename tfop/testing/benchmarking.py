"""benchmark: its arguments, and its figures."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import timing
from tfop.testing.arguments import describe_sample, list_samples
from tfop.testing.benchmark_calls import NoGraph, arguments_of, in_graph, real_graphs, waiter
from tfop.testing.case import Function, to_arrays
from tfop.testing.compare import Array, Tolerance
from tfop.testing.report import Failure

MODES = ("eager", "graph")
_SIDES = ("The op", "The baseline")


@dataclass(frozen=True)
class Timing:
    """The figures for one sample in one mode."""

    sample: int  # This is the sample's index.
    mode: str
    seconds: float  # This is the median for one call of the op.
    spread: tuple[float, float]  # Half of the rounds' times lie between these two.
    comparison: timing.Comparison | None  # It is None if there is no baseline.

    def __str__(self) -> str:
        start = f"{self.mode:<6}{_duration(self.seconds):>9}"
        if not self.comparison:
            return f"{start} ({' to '.join(map(_duration, self.spread))})"
        _, peer, ratio, (low, high) = self.comparison
        shown = f"ratio {ratio:#.3g} ({low:#.3g} to {high:#.3g})"
        return f"{start}   baseline{_duration(peer):>9}   {shown}"


def benchmark(
    op: Function,
    samples: Iterable[tuple[Any, ...]],
    baseline: Function | None = None,
    *,
    modes: Iterable[str] = MODES,
    rounds: int | None = None,
    rewrites: bool = False,
    same_results: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    quiet: bool = False,
) -> list[Timing]:
    """Times an op against a baseline, and prints the ratio. See docs/reference/benchmarks.md.

    Args:
      op: A callable that returns tensors.
      samples: Tuples of its arguments, as for `check_op`.
      baseline: Another way to do the same work. With none, the op is timed alone.
      modes: "eager", "graph" or both.
      rounds: How often each side is timed. By default 101, or fewer for slow calls.
      rewrites: Whether TensorFlow may optimise the graphs, which can drop a side's work.
      same_results: Whether the baseline must give the op's results.
      rtol: The relative tolerance for that. By default, one that suits the dtype.
      atol: The absolute tolerance. By default, `rtol` times the size of a typical element.
      quiet: Whether to print nothing.

    Returns:
      The figures for each sample and mode. A graph that cannot be timed has none, and a line says
      why.

    Raises:
      ValueError: The results differ, or nothing could be timed.
    """
    if not callable(op) or not (baseline is None or callable(baseline)):
        raise TypeError("op and baseline must be callables: pass my_op, and not my_op(x).")
    listed, chosen = list_samples(samples), [modes] if isinstance(modes, str) else list(modes)
    if not chosen or not set(chosen) <= set(MODES):
        raise ValueError(f"modes is {chosen}. Use one or both of {', '.join(MODES)}.")
    if rounds is not None and not (isinstance(rounds, int) and rounds > 0):
        raise ValueError(f"rounds is {rounds!r}, but must be a whole number above 0.")
    if not tf.executing_eagerly():
        raise ValueError("benchmark makes its own graphs. Call it outside any tf.function.")

    functions = [op] if baseline is None else [op, baseline]
    tolerance = Tolerance(rtol, atol) if same_results else None
    show: Callable[[str], None] = (lambda _: None) if quiet else partial(print, flush=True)
    figures, reason = [], ""
    with real_graphs(rewrites=rewrites):
        for index, sample in enumerate(listed):
            arguments = arguments_of(op, sample)
            _check_results(functions, arguments, index, tolerance)
            show(f"{getattr(op, '__name__', 'op')}{describe_sample(sample)}")
            for mode in chosen:
                try:
                    figures.append(_time(_calls(functions, arguments, mode), index, mode, rounds))
                    show(f"  {figures[-1]}")
                except NoGraph as error:
                    show(f"  {mode:<6} not timed. {(reason := str(error))}")
    if not figures:
        raise ValueError(f"Nothing could be timed. {reason}")
    return figures


def _results(side: str, function: Function, arguments: list[Any], index: int) -> list[Array]:
    # A call may change a variable, and the other side must start from the same value.
    copies = tf.nest.map_structure(
        lambda each: tf.Variable(each) if isinstance(each, tf.Variable) else each, arguments
    )
    try:
        result = function(*copies)
    except Exception as error:
        raise ValueError(f"{side} fails on sample {index}: {error}") from error
    outputs = [each for each in tf.nest.flatten(result) if each is not None]
    # A dataset or a generator would do its work later.
    is_computed = (tf.is_tensor(y) or np.isscalar(y) or isinstance(y, np.ndarray) for y in outputs)
    if not outputs or not all(is_computed):
        raise TypeError(f"{side} returns a {type(result).__name__}, but must return tensors.")
    return to_arrays(outputs)


def _check_results(
    functions: list[Function], arguments: list[Any], index: int, tolerance: Tolerance | None
) -> None:
    ours, *others = (
        _results(*each, arguments, index) for each in zip(_SIDES, functions, strict=False)
    )
    try:
        if others and tolerance:
            tolerance.check(ours, others[0], ("from the op", "from the baseline"))
    except Failure as failure:
        raise ValueError(
            f"The op and the baseline do not do the same work on sample {index}. {failure}\n"
            "Mend one, give rtol or atol, or pass same_results=False."
        ) from None


def _calls(functions: list[Function], arguments: list[Any], mode: str) -> list[timing.Call]:
    calls = []
    for side, function in zip(_SIDES, functions, strict=False):
        try:
            is_eager = mode == "eager"
            calls.append(
                partial(function, *arguments) if is_eager else in_graph(function, arguments)
            )
        except NoGraph as error:
            raise NoGraph(f"{side} {error}.") from None
    return calls


def _time(calls: Sequence[timing.Call], index: int, mode: str, rounds: int | None) -> Timing:
    wait = waiter()
    affordable, count = timing.calibrate(calls, wait)
    ours, *others = timing.take_turns(calls, rounds or affordable, count, wait)
    comparison = timing.Comparison.of(ours, others[0]) if others else None
    return Timing(index, mode, statistics.median(ours), timing.middle_half(ours), comparison)


def _duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:.1f} {unit}"
