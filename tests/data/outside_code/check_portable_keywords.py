"""Checks the ops of portable_keywords.cc, in the package `words`."""

import numpy as np
import tensorflow as tf
from words import ops

from tfop.testing import check_op

for function in (ops.pass_, ops.await_):
    traced = tf.function(lambda x, function=function: function(x, count=3))
    assert traced.get_concrete_function(tf.TensorSpec(None)).output_shapes == [3]
for function in (ops.pass_, lambda x: ops.await_(x)):
    check_op(function, [(np.ones(2, "float32"),)], lambda x: np.zeros(1), checks=["values"])
