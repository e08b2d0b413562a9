"""The segmentation ops against TensorFlow's own, on drawn cases."""

import numpy as np
import tensorflow as tf
from hypothesis import given
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

from tests.ops.drawn_cases import cases, convolutions, seeded, values


def tensorflows_pooling(x, size, strides, padding):
    return tf.nn.max_pool_with_argmax(x, size, strides, padding, include_batch_in_index=True)


def scatter(pooled, indices, shape):
    flat = tf.scatter_nd(tf.reshape(indices, [-1, 1]), tf.reshape(pooled, [-1]), [np.prod(shape)])
    return tf.reshape(flat, shape)


def with_gradients(function, *inputs):
    inputs = list(map(tf.constant, inputs))
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = function(*inputs)
    return [y, *tape.gradient(y, inputs, tf.constant(values(y.shape.as_list(), y.numpy().dtype)))]


def assert_same(ours, theirs, *inputs):
    for a, b in zip(with_gradients(ours, *inputs), with_gradients(theirs, *inputs), strict=True):
        np.testing.assert_array_equal(a, b)
    traced = tf.function(ours, autograph=False).get_concrete_function(*map(tf.constant, inputs))
    assert traced.structured_outputs.shape == theirs(*inputs).shape


@seeded
@given(cases())
def test_pooling(case):
    x, window = case
    pooled, indices = tensorflows_pooling(x, *window)
    np.testing.assert_array_equal(max_pool_with_argmax(x, *window)[0], pooled)
    assert_same(
        lambda x: max_pool_with_argmax(x, *window)[0],
        lambda x: tf.gather(tf.reshape(x, [-1]), indices),
        x,
    )


@seeded
@given(cases())
def test_unpooling(case):
    x, window = case
    _, argmax = max_pool_with_argmax(x, *window)
    _, indices = tensorflows_pooling(x, *window)
    assert_same(
        lambda y: max_unpool(y, argmax, *window, output_size=x.shape[1:3]),
        lambda y: scatter(y, indices, x.shape),
        values(argmax.shape.as_list(), x.dtype),
    )


@seeded
@given(convolutions())
def test_convolution(case):
    def ours(*tensors):
        return conv2d_transpose_bias(*tensors, case.strides, case.padding, case.output_size)

    def theirs(x, weights, bias):
        weights = tf.transpose(weights, [1, 2, 0, 3])
        return (
            tf.nn.conv2d_transpose(x, weights, case.output_shape, case.strides, case.padding) + bias
        )

    assert_same(ours, theirs, *case.tensors)
