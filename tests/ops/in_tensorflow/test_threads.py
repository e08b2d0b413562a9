"""The threads of a portable op. EXPECTED_POOL says whose they are: tensorflow, own or none."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from features import ops

from tests.ops.in_tensorflow.asserts import assert_equal

POOL = os.environ.get("EXPECTED_POOL", "tensorflow")


def test_nested_loops_visit_each_item_once():
    visits, threads = ops.visit()
    assert_equal(visits, np.ones([100, 50]))
    assert int(threads) in ([1] if POOL == "none" else [2, 3])


@pytest.mark.skipif(POOL != "own", reason="TensorFlow's pool ends at a fork.")
def test_forked_child_has_threads_too():
    assert int(ops.visit().threads) in [2, 3]
    child = os.fork()
    if child == 0:
        os._exit(int(ops.visit().threads))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in [2, 3]


@pytest.mark.skipif(os.name == "nt", reason="On Windows, an op does not see that limit.")
def test_keeps_to_the_limit_of_a_dataset():
    options = tf.data.Options()
    options.threading.max_intra_op_parallelism = 1
    dataset = tf.data.Dataset.range(1).map(lambda _: ops.visit().threads)
    assert [int(count) for count in dataset.with_options(options)] == [1]
    assert [int(count) for count in dataset] == [1]


def test_calls_from_several_threads():
    shared = tf.function(lambda x: ops.increment(x * 2).y)

    def call(number):
        x = np.arange(300_000) + number
        assert_equal(shared(tf.constant(x)).numpy(), 2 * x + 1)
        with pytest.raises(tf.errors.OpError, match=f"Code {number % 16 + 1},"):
            ops.fail(number % 16 + 1, in_worker=True)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(call, range(300)))
