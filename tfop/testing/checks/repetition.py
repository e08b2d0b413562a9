"""The same result from every call."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import tensorflow as tf

from tfop.testing import growth
from tfop.testing.case import Case
from tfop.testing.compare import EXACT, Array
from tfop.testing.input_roles import to_tensor
from tfop.testing.provoking_races import RaceBudget
from tfop.testing.report import Mismatch, Skip

_REPEATS = 8
_THREADS = 4
_CPU_SECONDS = 0.6
# Where a sample can be enlarged, the larger one is the likelier to show a race.
_CPU_SECONDS_IF_SMALL, _CPU_SECONDS_IF_ENLARGED = 0.2, 1.0
_CPU_SECONDS_IN_A_LOOP = 0.1
_SECONDS_IN_A_LOOP = 2
_ELEMENTS_TO_RACE_ON = 1 << 16
_CALLS_IN_A_LOOP = 64
VARIES_ON_ONE_THREAD = "Its results vary even with one thread. See `repeatable` and `function`."


def repeatable(case: Case) -> None:
    other = case.variants(2)[1]
    for number in range(_REPEATS):
        if number % 2:  # What this call leaves behind must not reach the next.
            case.run(other)
        advice = "The kernel keeps state. If it is meant to, declare the op stateful."
        EXACT.check(case.run(), case.outputs, ("in a later call", "in the first"), advice)


def _same(first: tf.Tensor, second: tf.Tensor, has_nan: bool) -> tf.Tensor:
    same = tf.equal(first, second)
    # NaN is compared only if needed, since the kernel cannot race while other ops run.
    if has_nan and (first.dtype.is_floating or first.dtype.is_complex):
        same |= tf.not_equal(first, first) & tf.not_equal(second, second)
    return tf.reduce_all(same)


def _enlarged(case: Case) -> list[Array] | None:
    """Returns a larger form of a small sample, on which the kernel runs long enough to race."""
    found = None
    for series in growth.all_series(case)[:1]:
        for grown in series.samples(_ELEMENTS_TO_RACE_ON):
            if max(array.size for array in grown.inputs + grown.outputs) > 2 * _ELEMENTS_TO_RACE_ON:
                break
            found = grown
    is_larger = found and len(found.order) >= 2 * found.axes.length
    return found.inputs if found and is_larger else None


def concurrent(case: Case) -> None:
    case.skip_if_meant_to_vary()
    larger = _enlarged(case)
    _race(case, case.inputs, _CPU_SECONDS_IF_SMALL if larger else _CPU_SECONDS)
    if larger:
        with suppress(Skip):
            _race(case, larger, _CPU_SECONDS_IF_ENLARGED)


def _calls_in_a_loop(one_call: Callable[[], object]) -> int:
    """Short loops would spend the effort in Python, and a busy machine must not shorten them."""
    start, cpu_start = time.monotonic(), time.process_time()
    one_call()
    share_of_a_loop = max(
        (time.process_time() - cpu_start) / _CPU_SECONDS_IN_A_LOOP,
        (time.monotonic() - start) / _SECONDS_IN_A_LOOP,
    )
    if not share_of_a_loop:  # On Windows, a short call may fall between two ticks of the clocks.
        return _CALLS_IN_A_LOOP
    return min(_CALLS_IN_A_LOOP, 1 + int(1 / share_of_a_loop))


def _race(case: Case, inputs: list[Array], cpu_seconds: float) -> None:
    # Python's lock would keep short calls apart, so each thread loops inside a graph.
    def count_wrong(inputs: list[tf.Tensor], expected: list[tf.Tensor], calls: int) -> tf.Tensor:
        start = {at: tf.identity(inputs[at]) for at in case.roles.variables}

        def step(done: tf.Tensor, wrong: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            for at in case.roles.variables:  # The call before may have changed it.
                inputs[at].assign(start[at])
            same = map(partial(_same, has_nan=has_nan), case.call(*inputs), expected)
            right = tf.reduce_all([True, *same])
            return done + 1, wrong + tf.cast(~right, tf.int32)

        return tf.while_loop(lambda done, _: done < calls, step, (0, 0), parallel_iterations=1)[1]

    growth.announce(inputs)
    loop = case.function(count_wrong)
    variants = case.variants(_THREADS, inputs)
    jobs = [(variant, case.run(variant)) for variant in variants]
    has_nan = any(np.any(y != y) for _, outputs in jobs for y in outputs)

    def work(job: tuple[list[Array], list[Array]], calls: int) -> int:
        with tf.device("CPU"):
            expected = list(map(to_tensor, job[1]))
            return int(loop(case.roles.arguments(job[0]), expected, tf.constant(calls)))

    if any(work(job, 2) for job in jobs):
        raise Skip(VARIES_ON_ONE_THREAD)
    calls = _calls_in_a_loop(partial(work, jobs[0], 1))
    together = threading.Barrier(_THREADS)

    def compete(job: tuple[list[Array], list[Array]]) -> int:
        together.wait()
        return work(job, calls)

    budget, wrong = RaceBudget(cpu_seconds), 0
    with ThreadPoolExecutor(_THREADS) as pool:
        # They work in rounds, as threads that start together overlap the most.
        while not wrong and not budget.is_spent():
            wrong = sum(pool.map(compete, jobs))
    if wrong:
        raise Mismatch(
            f"{wrong} calls gave a wrong result while {_THREADS} threads called the op. One kernel "
            "object serves calls that overlap, so keep scratch space out of members and globals."
        )
