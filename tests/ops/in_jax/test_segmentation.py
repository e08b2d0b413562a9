"""The segmentation ops against JAX's own operations, on drawn cases."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

from tests.ops.drawn_cases import cases, convolutions, seeded, values

pytestmark = pytest.mark.long("frameworks")


def assert_same_with_gradients(ours, theirs, *inputs):
    def with_gradients(function, *inputs):
        y, backward = jax.vjp(function, *inputs)
        return y, backward(values(y.shape, y.dtype))

    found, expected = (jax.jit(partial(with_gradients, each))(*inputs) for each in (ours, theirs))
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(np.asarray(a), np.asarray(b), strict=True)


def flat_indices_of_peaks(x, size, strides, padding):
    """NumPy's argmax also takes the first of equal values."""
    edges = [(0, 0), *jax.lax.padtype_to_pads(x.shape[1:3], size, strides, padding), (0, 0)]

    def windows(image, outside):
        padded = np.pad(image, edges, constant_values=outside)
        every = np.lib.stride_tricks.sliding_window_view(padded, size, (1, 2))
        kept = every[:, :: strides[0], :: strides[1]]
        return kept.reshape(*kept.shape[:4], -1)

    peaks = windows(x, -np.inf).argmax(-1)[..., None]
    return np.take_along_axis(windows(np.arange(x.size).reshape(x.shape), -1), peaks, -1)[..., 0]


@pytest.fixture(scope="module", autouse=True)
def with_64_bits():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


@seeded
@given(cases())
def test_pooling_and_unpooling(case):
    x, window = case
    indices = flat_indices_of_peaks(x, *window)
    assert_same_with_gradients(
        lambda x: max_pool_with_argmax(x, *window)[0], lambda x: x.ravel()[indices], x
    )
    _, argmax = max_pool_with_argmax(jnp.asarray(x), *window)
    assert_same_with_gradients(
        lambda y: max_unpool(y, argmax, *window, output_size=x.shape[1:3]),
        lambda y: jnp.zeros(x.size, x.dtype).at[indices].add(y).reshape(x.shape),
        values(argmax.shape, x.dtype),
    )


@seeded
@given(convolutions())
def test_convolution(case):
    def ours(*tensors):
        return conv2d_transpose_bias(*tensors, case.strides, case.padding, case.output_size)

    def theirs(x, weights, bias):
        def convolve(y):
            axes = ("NHWC", "IHWO", "NHWC")
            return jax.lax.conv_general_dilated(
                y, weights, case.strides, case.padding, dimension_numbers=axes
            )

        return jax.linear_transpose(convolve, jnp.zeros(case.output_shape, x.dtype))(x)[0] + bias

    assert_same_with_gradients(ours, theirs, *case.tensors)
