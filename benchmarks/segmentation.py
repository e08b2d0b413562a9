"""Each segmentation op against the TensorFlow ops that it replaces, in a tf.function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import tensorflow as tf

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing import benchmark

# Each case has an input's shape and the filter's size. The stride is 2.
POOLINGS = [
    ((1, 256, 256, 8), 2),
    ((1, 128, 128, 32), 2),
    ((8, 64, 64, 64), 3),
    ((4, 256, 256, 1), 3),
]
# These cases also have the output's channels.
CONVOLUTIONS = [
    ((1, 256, 256, 8), 2, 2),
    ((1, 128, 128, 16), 2, 1),
    ((1, 64, 64, 64), 3, 32),
    ((8, 32, 32, 128), 4, 64),
    ((1, 16, 16, 256), 3, 256),
]
Function = Callable[..., tf.Tensor]


def random(*shape: int) -> tf.Tensor:
    return tf.random.stateless_normal(shape, seed=(0, 0))


def report(
    case: str, target: float, ours: Function, peers: list[Function], *inputs: tf.Tensor
) -> None:
    """Shows the comparison with the fastest peer."""
    # Graph rewrites stay on, as they fuse a peer's convolution and bias.
    measure = partial(benchmark, modes="graph", rewrites=True, same_results=False, quiet=True)
    results = []
    for peer in peers:
        # Only the first outputs agree, since each pooling numbers its positions in its own way.
        first, second = (tf.nest.flatten(each(*inputs))[0] for each in (ours, peer))
        np.testing.assert_allclose(first, second, atol=1e-3)
        results += [timing.comparison for timing in measure(ours, [inputs], peer)]
    result = max(filter(None, results), key=lambda each: each.ratio)
    times = f"{result.ours * 1e6:>8.0f} us{result.peer * 1e6:>9.0f} us"
    print(f"{case:<58}{times}  {result.verdict(target)}")


def report_pooling(shape: tuple[int, ...], size: int) -> None:
    from examples.segmentation_ops import max_pool_with_argmax, max_unpool

    ours = partial(max_pool_with_argmax, filter_size=size, strides=2)
    window = {
        "ksize": [1, size, size, 1],
        "strides": [1, 2, 2, 1],
        "padding": "SAME",
        "include_batch_in_index": True,
    }
    theirs = partial(tf.raw_ops.MaxPoolWithArgmax, **window)
    image, case = random(*shape), f"{list(shape)}, {size}x{size}"
    report(f"max_pool_with_argmax {case}", 1, lambda x: ours(x), [lambda x: theirs(input=x)], image)

    def scatter(x: tf.Tensor, _: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.scatter_nd(flat[..., None], x, [np.prod(shape)]), shape)

    def gradient(x: tf.Tensor, _: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.MaxPoolGradWithArgmax(input=image, grad=x, argmax=flat, **window)

    report(
        f"max_unpool {case}",
        1,
        lambda x, argmax, _: max_unpool(x, argmax, size, 2),
        [scatter, gradient],
        *ours(image),
        theirs(input=image).argmax,
    )


def report_convolution(shape: tuple[int, ...], size: int, outputs: int) -> None:
    from examples.segmentation_ops import conv2d_transpose_bias

    batch, height, width, inputs = shape
    weights, bias = random(outputs, size, size, inputs), random(outputs)
    # Each side gets the weights as a constant, in its own layout.
    transposed = tf.transpose(weights, [1, 2, 0, 3])
    result = [batch, 2 * height, 2 * width, outputs]
    report(
        f"conv2d_transpose_bias {list(shape)}, {size}x{size}, to {outputs}",
        1.5,
        lambda x: conv2d_transpose_bias(x, weights, bias),
        [lambda x: tf.nn.bias_add(tf.nn.conv2d_transpose(x, transposed, result, 2), bias)],
        random(*shape),
    )


def main() -> None:
    build_in_place(PROJECT, "segmentation_ops", Settings(sys.executable))
    tf.config.set_visible_devices([], "GPU")
    tf.get_logger().setLevel("ERROR")  # It warns of tracing many functions.
    print("\nThe segmentation ops (targets: at most 1, and 1.5 for the convolution)")
    print(f"{'op, input, filter':<58}{'ours':>11}{'TensorFlow':>12}  ratio")
    for pooling in POOLINGS:
        report_pooling(*pooling)
    for convolution in CONVOLUTIONS:
        report_convolution(*convolution)


if __name__ == "__main__":
    sys.exit(exit_status(main))
