"""The gradients in JAX. They use its own functions, so they have gradients of their own."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp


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


def max_pool(op: Any, gradient: jax.Array, _: jax.Array) -> jax.Array:
    image = op.inputs[0]
    return jnp.zeros_like(image).at[_pixels(op, op.outputs[1], image)].add(gradient)


def max_unpool(op: Any, gradient: jax.Array) -> tuple[jax.Array, None]:
    return gradient[_pixels(op, op.inputs[1], gradient)], None


def convolution(op: Any, gradient: jax.Array) -> list[jax.Array]:
    input, filter, _ = op.inputs
    window = op.get_attr("strides"), op.get_attr("padding").decode()

    def convolve(weights: jax.Array) -> jax.Array:
        axes = ("NHWC", "IHWO", "NHWC")
        return jax.lax.conv_general_dilated(gradient, weights, *window, dimension_numbers=axes)

    of_input, backward = jax.vjp(convolve, filter)
    return [of_input, *backward(input), gradient.sum((0, 1, 2))]
