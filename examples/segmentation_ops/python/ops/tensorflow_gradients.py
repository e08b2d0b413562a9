"""The gradients in TensorFlow. They use its own ops, so they have gradients of their own."""

from __future__ import annotations

import tensorflow as tf


def _flat_positions(op: tf.Operation, argmax: tf.Tensor, image: tf.Tensor) -> tf.Tensor:
    """Turns positions in windows into positions in the flattened `image`."""
    windows, pixels = tf.shape(argmax, tf.int64), tf.shape(image, tf.int64)
    filter_size, strides = op.get_attr("filter_size"), op.get_attr("strides")
    is_empty = tf.equal(tf.size(argmax, tf.int64), 0)

    def indices(axis: int) -> tf.Tensor:
        # An empty tensor may have an axis of any length, and one index broadcasts to that.
        count = tf.where(is_empty, tf.minimum(windows[axis], 1), windows[axis])
        return tf.reshape(tf.range(count), [-1] + [1] * (3 - axis))

    def window_starts(axis: int) -> tf.Tensor:
        overhang = (windows[axis] - 1) * strides[axis - 1] + filter_size[axis - 1] - pixels[axis]
        return indices(axis) * strides[axis - 1] - tf.maximum(overhang, 0) // 2

    position = tf.cast(argmax, tf.int64)
    y = window_starts(1) + position // filter_size[1]
    x = window_starts(2) + position % filter_size[1]
    return ((indices(0) * pixels[1] + y) * pixels[2] + x) * pixels[3] + indices(3)


def max_pool(op: tf.Operation, gradient: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
    image = op.inputs[0]
    positions = _flat_positions(op, op.outputs[1], image)
    flat = tf.math.unsorted_segment_sum(gradient, positions, tf.size(image, tf.int64))
    return tf.reshape(flat, tf.shape(image, tf.int64))


def max_unpool(op: tf.Operation, gradient: tf.Tensor) -> tuple[tf.Tensor, None]:
    positions = _flat_positions(op, op.inputs[1], gradient)
    return tf.gather(tf.reshape(gradient, [-1]), positions), None


def _convolution_products(
    input: tf.Tensor, filter: tf.Tensor, gradient: tf.Tensor, strides: list[int], padding: str
) -> list[tf.Tensor]:
    """The gradients of the input and of the filter, if neither is empty."""
    # The edges of a filter that is larger than the image meet only padding, so leave them out.
    reach = (tf.shape(input)[1:3] - 1) * strides
    size = tf.shape(filter)[1:3]
    edge = tf.maximum((size - reach - tf.shape(gradient)[1:3]) // 2, 0)
    inner = filter[:, edge[0] : size[0] - edge[0], edge[1] : size[1] - edge[1]]
    weights = tf.transpose(inner, [1, 2, 0, 3])
    window = {"strides": [1, *strides, 1], "padding": padding}
    of_weights = tf.raw_ops.Conv2DBackpropFilter(
        input=gradient, filter_sizes=tf.shape(weights), out_backprop=input, **window
    )
    edges = [[0, 0], [edge[0], edge[0]], [edge[1], edge[1]], [0, 0]]
    return [
        tf.raw_ops.Conv2D(input=gradient, filter=weights, **window),
        tf.pad(tf.transpose(of_weights, [2, 0, 1, 3]), edges),
    ]


def convolution(op: tf.Operation, gradient: tf.Tensor) -> list[tf.Tensor]:
    input, filter, _ = op.inputs
    window = op.get_attr("strides"), op.get_attr("padding")

    def zeros() -> list[tf.Tensor]:
        return [tf.zeros_like(input), tf.zeros_like(filter)]

    def products() -> list[tf.Tensor]:
        return _convolution_products(input, filter, gradient, *window)

    # TensorFlow's convolutions refuse an empty filter or image, some of them while tracing.
    if 0 in [*(input.shape or []), *(filter.shape or [])]:
        found = zeros()
    else:
        smaller = tf.minimum(tf.size(input, tf.int64), tf.size(filter, tf.int64))
        found = tf.cond(smaller > 0, products, zeros)
    return [*found, tf.reduce_sum(gradient, [0, 1, 2])]
