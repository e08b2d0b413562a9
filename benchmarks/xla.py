"""A portable addition under XLA, against XLA's own and against its eager call."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import tensorflow as tf

from benchmarks.broadcast import Add, load_add
from benchmarks.time_two import SIZES, prepare_tensorflow
from tfop.base.errors import exit_status
from tfop.testing.timing import Comparison, calibrate, compare

TARGET, TARGET_MICROSECONDS = 1.1, 3
CALLS = 100


def chained(add: Add, calls: int) -> Add:
    def function(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        for _ in range(calls):
            a = add(a, b)
        return a

    return function


def measure(ours: Add, peer: Add, size: int) -> Comparison:
    a, b = tf.random.uniform([size]), tf.random.uniform([size])
    tf.debugging.assert_near(ours(a, b), peer(a, b), rtol=1e-4)
    sides: list[Callable[[], object]] = [partial(ours, a, b), partial(peer, a, b)]
    rounds, calls = calibrate(sides)
    return compare(*sides, rounds=rounds, calls=calls)


def compiled(add: Add, calls: int) -> Add:
    function: Add = tf.function(chained(add, calls), jit_compile=True, autograph=False)
    return function


def main() -> None:
    add = load_add()
    prepare_tensorflow()
    print(f"\nOn 4 elements, against tf.add (target: at most {TARGET_MICROSECONDS} us more a call)")
    for calls in (1, CALLS):
        result = measure(compiled(add, calls), compiled(tf.add, calls), 4)
        more = (result.ratio - 1) * result.peer * 1e6 / calls
        times = "".join(f"{seconds * 1e6:>10.1f} us" for seconds in result[:2])
        missed = ", over the target" if more > TARGET_MICROSECONDS else ""
        print(f"{calls:>3} in a function{times}  {more:.2f} us more a call{missed}")

    print(f"\nOne call under XLA against an eager one (target: at most {TARGET})")
    for calls in (CALLS, 1):
        for size in SIZES:
            result = measure(compiled(add, calls), chained(add, calls), size)
            times = "".join(f"{seconds * 1e6 / calls:>10.1f} us" for seconds in result[:2])
            print(f"{calls:>3} in a function{size:>12,}{times}  {result.verdict(TARGET)}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
