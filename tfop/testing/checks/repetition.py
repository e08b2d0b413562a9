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
from tensorflow.python.framework import op_def_registry

from tfop.testing.case import Case, to_tensors
from tfop.testing.compare import EXACT, Array
from tfop.testing.report import Failure, Skip

_REPEATS = 8
_THREADS = 4
# On a busy machine threads overlap only when one is preempted, so the effort is in CPU time.
_CPU_SECONDS = 0.6
# Where a sample can be enlarged, the larger one is the likelier to show a race.
_CPU_SECONDS_IF_SMALL, _CPU_SECONDS_IF_ENLARGED = 0.2, 1.0
_CORES_TO_OVERLAP = 1.3
_CPU_SECONDS_IN_A_LOOP = 0.1
_SECONDS_IN_A_LOOP = 2
_LONGEST_SECONDS = 10  # For a kernel that mostly waits.
# In two steps, so that an output that grows faster than the input stops the second.
_ELEMENTS_TO_RACE_ON = (1 << 12, 1 << 16)
_CALLS_IN_A_LOOP = 64


def repeatable(case: Case) -> None:
    other = case.variants(2)[1]
    for number in range(_REPEATS):
        if number % 2:  # What this call leaves behind must not reach the next.
            case.run(other)
        advice = "The kernel keeps state. If it is meant to, declare the op stateful."
        EXACT.check(case.run(), case.outputs, ("in a later call", "in the first"), advice)


def skip_if_stateful(case: Case) -> None:
    """Spares an op that is meant to vary, such as a random one."""
    stateful = [op for op in case.op_names if op_def_registry.get(op).is_stateful]
    if stateful and not all(EXACT.agree(case.run(), case.outputs) for _ in range(_REPEATS)):
        raise Skip(f"{', '.join(stateful)} is declared stateful, and its results vary.")


def _same(first: tf.Tensor, second: tf.Tensor, has_nan: bool) -> tf.Tensor:
    same = tf.equal(first, second)
    # Only if needed, since time outside the kernel is time in which it cannot race.
    if has_nan and (first.dtype.is_floating or first.dtype.is_complex):
        same |= tf.not_equal(first, first) & tf.not_equal(second, second)
    return tf.reduce_all(same)


def _enlarged(case: Case, elements: int) -> Case | None:
    """Repeats a small sample along its first axis, so that the kernel runs long enough to race."""
    if not case.inputs or not (first := case.inputs[0]).ndim or not first.size:
        return None
    times = elements // max(array.size for array in case.inputs + case.outputs)
    if times < 2:
        return None
    for chosen in (case.inputs, [first]):
        batched = [id(array) for array in chosen if array.shape[:1] == first.shape[:1]]
        inputs = [np.concatenate([x] * times) if id(x) in batched else x for x in case.inputs]
        with suppress(tf.errors.OpError, ValueError):
            case.run(inputs)
            return case.with_inputs(inputs)
    return None


def concurrent(case: Case) -> None:
    larger = case
    for elements in _ELEMENTS_TO_RACE_ON:
        larger = _enlarged(larger, elements) or larger
    _race(case, _CPU_SECONDS if larger is case else _CPU_SECONDS_IF_SMALL)
    if larger is not case:
        with suppress(Skip):
            _race(larger, _CPU_SECONDS_IF_ENLARGED)


def _calls_in_a_loop(one_call: Callable[[], object]) -> int:
    """Short loops would spend the effort in Python, and a busy machine must not shorten them."""
    start, cpu_start = time.monotonic(), time.process_time()
    one_call()
    share_of_a_loop = max(
        (time.process_time() - cpu_start) / _CPU_SECONDS_IN_A_LOOP,
        (time.monotonic() - start) / _SECONDS_IN_A_LOOP,
    )
    return min(_CALLS_IN_A_LOOP, 1 + int(1 / share_of_a_loop))


def _race(case: Case, cpu_seconds: float) -> None:
    # Python's lock would keep short calls apart, so each thread loops inside a graph.
    def count_wrong(inputs: list[tf.Tensor], expected: list[tf.Tensor], calls: int) -> tf.Tensor:
        def step(done: tf.Tensor, wrong: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            same = map(partial(_same, has_nan=has_nan), case.call(*inputs), expected)
            right = tf.reduce_all([True, *same])
            return done + 1, wrong + tf.cast(~right, tf.int32)

        return tf.while_loop(lambda done, _: done < calls, step, (0, 0), parallel_iterations=1)[1]

    loop = case.function(count_wrong)
    variants = case.variants(_THREADS)
    jobs = [(inputs, case.run(inputs)) for inputs in variants]
    has_nan = any(np.any(y != y) for _, outputs in jobs for y in outputs)

    def work(job: tuple[list[Array], list[Array]], calls: int) -> int:
        with tf.device("CPU"):
            return int(loop(to_tensors(job[0]), to_tensors(job[1]), tf.constant(calls)))

    if any(work(job, 2) for job in jobs):
        raise Skip("Its results vary even with one thread. See `repeatable` and `function`.")
    calls = _calls_in_a_loop(partial(work, jobs[0], 1))
    together = threading.Barrier(_THREADS)

    def compete(job: tuple[list[Array], list[Array]]) -> int:
        together.wait()
        return work(job, calls)

    start, cpu_start = time.monotonic(), time.process_time()

    def has_tried_enough() -> bool:
        seconds, spent = time.monotonic() - start, time.process_time() - cpu_start
        # With one core between them, calls seldom overlap.
        effort = cpu_seconds * (1 if spent > _CORES_TO_OVERLAP * seconds else 2)
        return spent > effort or seconds > _LONGEST_SECONDS

    wrong = 0
    with ThreadPoolExecutor(_THREADS) as pool:
        # In rounds, as threads that start together overlap the most.
        while not wrong and not has_tried_enough():
            wrong = sum(pool.map(compete, jobs))
    if wrong:
        raise Failure(
            f"{wrong} calls gave a wrong result while {_THREADS} threads called the op. One kernel "
            "object serves calls that overlap, so keep scratch space out of members and globals."
        )
