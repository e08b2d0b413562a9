"""The examples on a tensor of over 2**31 elements."""

import numpy as np
import tensorflow as tf

from tensorflow_time_two import time_two
from tensorflow_zero_out import zero_out


def bits(tensor):
    return np.asarray(memoryview(tensor)).view(np.uint16)  # It makes no copy.


def test_each_element_is_reached():
    row = tf.cast(tf.range(1, 1026), tf.half)
    x = tf.broadcast_to(row, [2**21, 1025])
    doubled = bits(time_two(x))
    extremes = doubled.min(axis=0), doubled.max(axis=0)
    del doubled
    assert all((each == bits(2 * row)).all() for each in extremes)
    last = 2**21 * 1025 - 1
    zeroed = bits(zero_out(x, last)).ravel()
    kept = np.count_nonzero(zeroed), zeroed[last:].view(np.half).tolist()
    assert last > 2**31 and kept == (1, [1025.0])
