"""The gradients. They use TensorFlow's own ops, so they have gradients of their own."""

from __future__ import annotations

import tensorflow as tf


def _flat_positions(op: tf.Operation, argmax: tf.Tensor, image: tf.Tensor) -> tf.Tensor:
    """Turns positions in windows into positions in the flattened `image`."""
    windows, pixels = tf.shape(argmax, tf.int64), tf.shape(image, tf.int64)
    filter_size, strides = op.get_attr("filter_size"), op.get_attr("strides")

    def indices(axis: int) -> tf.Tensor:
        return tf.reshape(tf.range(windows[axis]), [-1] + [1] * (3 - axis))

    def window_starts(axis: int) -> tf.Tensor:
        overhang = (windows[axis] - 1) * strides[axis - 1] + filter_size[axis - 1] - pixels[axis]
        return indices(axis) * strides[axis - 1] - tf.maximum(overhang, 0) // 2

    position = tf.cast(argmax, tf.int64)
    y = window_starts(1) + position // filter_size[1]
    x = window_starts(2) + position % filter_size[1]
    return ((indices(0) * pixels[1] + y) * pixels[2] + x) * pixels[3] + indices(3)


@tf.RegisterGradient("MaxPoolingWithArgmax2D")
def _max_pool_gradient(op: tf.Operation, gradient: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    image = op.inputs[0]
    positions = _flat_positions(op, op.outputs[1], image)
    flat = tf.math.unsorted_segment_sum(gradient, positions, tf.size(image, tf.int64))
    return tf.reshape(flat, tf.shape(image))


@tf.RegisterGradient("MaxUnpooling2D")
def _max_unpool_gradient(op: tf.Operation, gradient: tf.Tensor) -> tuple[tf.Tensor, None]:
    positions = _flat_positions(op, op.inputs[1], gradient)
    return tf.gather(tf.reshape(gradient, [-1]), positions), None


@tf.RegisterGradient("Convolution2DTransposeBias")
def _convolution_gradient(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor]:
    input, filter = op.inputs[0], tf.transpose(op.inputs[1], [1, 2, 0, 3])
    window = {"strides": [1, *op.get_attr("strides"), 1], "padding": op.get_attr("padding")}
    of_filter = tf.raw_ops.Conv2DBackpropFilter(
        input=gradient, filter_sizes=tf.shape(filter), out_backprop=input, **window
    )
    return [
        tf.raw_ops.Conv2D(input=gradient, filter=filter, **window),
        tf.transpose(of_filter, [2, 0, 1, 3]),
        tf.reduce_sum(gradient, [0, 1, 2]),
    ]
