"""Runs the cases of nightly.py on two threads, for each request that it reads."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from functools import partial

import tensorflow as tf

from benchmarks.portable_time_two.python.ops.portable_time_two_ops import time_two
from benchmarks.time_two import SIZES, chain, prepare_tensorflow
from tfop.testing.timing import calibrate, seconds_per_call


def make_cases() -> dict[str, Callable[[], object]]:
    def random(*shape: int) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, seed=(0, 0))

    cases: dict[str, Callable[[], object]] = {}
    for mode, op in {"eager": time_two, "chain of ten": chain(time_two)}.items():
        cases |= {f"time_two, {mode}, {size:,}": partial(op, random(size)) for size in SIZES}
    ops, image = importlib.import_module("segmentation_ops"), random(1, 128, 128, 32)
    cases["max_pool_with_argmax, 1x128x128x32"] = partial(ops.max_pool_with_argmax, image)
    cases["conv2d_transpose_bias, 1x128x128x32"] = partial(
        ops.conv2d_transpose_bias, image, random(16, 3, 3, 32), random(16)
    )
    return cases


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(2)
    prepare_tensorflow()
    cases = make_cases()
    for line in sys.stdin:
        request, _, case = line.strip().partition(" ")
        answer: object
        if request == "version":
            answer = tf.__version__
        elif request == "cases":
            answer = ";".join(cases)
        elif request == "calibrate":
            _, answer = calibrate([cases[case]])
        else:
            answer = seconds_per_call(cases[case], int(request))
        print(answer, flush=True)


if __name__ == "__main__":
    main()
