"""Looking at tensors and their static shapes."""

import numpy as np
import tensorflow as tf


def assert_equal(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_array_equal(found, expected)


def static_shapes(function, *inputs):
    """An input is a TensorSpec, or the shape of a float32 tensor."""
    specs = [each if isinstance(each, tf.TensorSpec) else tf.TensorSpec(each) for each in inputs]
    outputs = tf.function(function).get_concrete_function(*specs).structured_outputs
    return [None if y.shape.rank is None else y.shape.as_list() for y in tf.nest.flatten(outputs)]
