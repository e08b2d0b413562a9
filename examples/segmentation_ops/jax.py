"""The segmentation ops for JAX. Each takes the arguments of its namesake for TensorFlow."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from .python.ops._jax_loader import load_jax_ops
from .python.ops.sizes import Size, pair

_ops = load_jax_ops("segmentation_ops")


def max_pool_with_argmax(
    input: Any, filter_size: Size = 2, strides: Size | None = None, padding: str = "SAME"
) -> tuple[jax.Array, jax.Array]:
    """Finds the largest value in each window, and where it is."""
    strides = filter_size if strides is None else strides
    output, argmax = _ops.max_pooling_with_argmax2d(
        input, pair(filter_size), pair(strides), padding
    )
    return output, argmax


def max_unpool(
    input: Any,
    argmax: Any,
    filter_size: Size = 2,
    strides: Size | None = None,
    padding: str = "SAME",
    output_size: Size | None = None,
) -> jax.Array:
    """Puts each value at its position in its window, in an image of zeros."""
    strides = filter_size if strides is None else strides
    return _ops.max_unpooling2d(
        input, argmax, pair(filter_size), pair(strides), padding, pair(output_size)
    )


def conv2d_transpose_bias(
    input: Any,
    filter: Any,
    bias: Any,
    strides: Size = 2,
    padding: str = "SAME",
    output_size: Size | None = None,
) -> jax.Array:
    """Computes a transposed convolution, and adds a bias."""
    return _ops.convolution2d_transpose_bias(
        input, filter, bias, pair(strides), padding, pair(output_size)
    )


def _pixels(op: Any, argmax: jax.Array, image: jax.Array) -> tuple[jax.Array, ...]:
    """Turns positions in windows into indices of `image`."""
    size, strides = op.get_attr("filter_size"), op.get_attr("strides")
    batch, *windows, channel = jnp.indices(argmax.shape, sparse=True)
    within = jnp.divmod(argmax.astype(jnp.int32), size[1])

    def along(axis: int) -> jax.Array:
        reach = (argmax.shape[axis + 1] - 1) * strides[axis] + size[axis]
        padding = max(reach - image.shape[axis + 1], 0) // 2
        return windows[axis] * strides[axis] - padding + within[axis]

    return batch, along(0), along(1), channel


@_ops.register_gradient("MaxPoolingWithArgmax2D")
def _max_pool_gradient(op: Any, gradient: jax.Array, _: jax.Array) -> jax.Array:
    image = op.inputs[0]
    return jnp.zeros_like(image).at[_pixels(op, op.outputs[1], image)].add(gradient)


@_ops.register_gradient("MaxUnpooling2D")
def _max_unpool_gradient(op: Any, gradient: jax.Array) -> tuple[jax.Array, None]:
    return gradient[_pixels(op, op.inputs[1], gradient)], None


@_ops.register_gradient("Convolution2DTransposeBias")
def _convolution_gradient(op: Any, gradient: jax.Array) -> list[jax.Array]:
    input, filter, _ = op.inputs
    window = op.get_attr("strides"), op.get_attr("padding").decode()

    def convolve(weights: jax.Array) -> jax.Array:
        axes = ("NHWC", "IHWO", "NHWC")
        return jax.lax.conv_general_dilated(gradient, weights, *window, dimension_numbers=axes)

    of_input, backward = jax.vjp(convolve, filter)
    return [of_input, *backward(input), gradient.sum((0, 1, 2))]
