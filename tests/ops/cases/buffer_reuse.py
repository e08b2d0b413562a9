"""The examples' use of memory. Only the allocator that a variable turns on keeps statistics."""

import pytest
import tensorflow as tf

from tensorflow_time_two import time_two
from tensorflow_zero_out import zero_out


@pytest.mark.parametrize("op", [zero_out, time_two])
def test_a_chain_reuses_one_buffer(op):
    x = tf.ones([1_000_000])
    chain = tf.function(lambda x: op(op(op(x))))
    tf.config.experimental.reset_memory_stats("CPU:0")
    before = tf.config.experimental.get_memory_info("CPU:0")["current"]
    chain(x)
    assert round((tf.config.experimental.get_memory_info("CPU:0")["peak"] - before) / 4e6) == 1
