"""A portable op leaks nothing, also when it fails. CALLS says how often it is called."""

import ctypes
import gc
import os

import numpy as np
import pytest
import tensorflow as tf
from features import ops

from tests.ops.in_tensorflow.asserts import assert_equal


class Heap(ctypes.Structure):
    """What malloc has handed out. Unlike resident memory, it is exact."""

    _fields_ = [("counts", ctypes.c_int * 10)]

    @classmethod
    def used(cls):
        gc.collect()
        mallinfo = ctypes.CFUNCTYPE(cls)(("mallinfo", ctypes.CDLL(None)))
        counts = mallinfo().counts
        return counts[4] + counts[7]  # They count the mappings of their own, and the arenas.


def two_calls(number):
    how = tf.gather([0, 3, 0, 21, 0, 30], number % 6)
    totals = ops.tally(tf.fill([2], tf.as_string(number, width=50)), [0.0, 0.0]).totals
    how += tf.cast(totals[0], tf.int32)
    return tf.cond(number % 7 == 0, lambda: ops.fail(how, True), lambda: ops.fail(how)).late


@pytest.mark.skipif(os.name == "nt", reason="Only glibc has these counters.")
def test_repeated_calls_hold_no_more():
    # A dataset takes the errors. TensorFlow 2.22 leaks any that reaches Python, from any op.
    results = iter(tf.data.Dataset.range(2**40).map(two_calls).ignore_errors().batch(250))

    def bytes_after(calls):
        for _ in range(calls // 1000):  # Each result takes two items, as one of them fails.
            assert_equal(next(results), np.ones([250, 1]))
        return Heap.used()

    calls = int(os.environ.get("CALLS", "200000"))
    before = bytes_after(5000)
    growth = bytes_after(calls) - before
    print(f"{calls} calls grew the heap by {growth} bytes")
    assert growth < 200_000  # The threads' caches fill, by about 70 kB.
