"""Adds defaults and gradients to the ops. Images are [batch, height, width, channels]."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from numbers import Integral
from typing import Any

from . import _segmentation_ops_ops_functions as _ops

Size = int | Sequence[int]  # A height and a width, or one number for both.


def _pair(size: Size | None) -> list[int]:
    if size is None:
        return []
    return [int(size)] * 2 if isinstance(size, int | Integral) else list(size)


def _gradient(name: str, op: Any, *gradients: Any) -> Any:
    """These gradients need gathers and convolutions, which each framework spells in its own way."""
    framework = getattr(op, "framework", "tensorflow")
    return getattr(import_module(f".{framework}_gradients", __package__), name)(op, *gradients)


_ops.register_gradient("MaxPoolingWithArgmax2D")(partial(_gradient, "max_pool"))
_ops.register_gradient("MaxUnpooling2D")(partial(_gradient, "max_unpool"))
_ops.register_gradient("Convolution2DTransposeBias")(partial(_gradient, "convolution"))


def max_pool_with_argmax(
    input: Any,
    filter_size: Size = 2,
    strides: Size | None = None,
    padding: str = "SAME",
    name: str | None = None,
) -> tuple[Any, Any]:
    """Finds the largest value in each window, and where it is.

    Args:
      input: Images of float32 or float64.
      filter_size: The size of a window, from 1 to 4096.
      strides: The distance between windows. By default, `filter_size`.
      padding: "SAME" or "VALID", as for `tf.nn.max_pool2d`.
      name: A name for the operation.

    Returns:
      The largest values, and their positions in their windows: `y * filter_width + x`, as
      float32. The first of equal values wins, and NaN beats any number.
    """
    output, argmax = _ops.max_pooling_with_argmax2d(
        input,
        _pair(filter_size),
        _pair(filter_size if strides is None else strides),
        padding,
        name=name,
    )
    return output, argmax


def max_unpool(
    input: Any,
    argmax: Any,
    filter_size: Size = 2,
    strides: Size | None = None,
    padding: str = "SAME",
    output_size: Size | None = None,
    name: str | None = None,
) -> Any:
    """Puts each value at its position in its window, in an image of zeros.

    Args:
      input: Images of float32 or float64.
      argmax: The positions that `max_pool_with_argmax` gave, with the shape of `input`.
      filter_size: As for the pooling.
      strides: As for the pooling.
      padding: As for the pooling.
      output_size: The size that was pooled. By default, `size * stride` for "SAME", and
        `(size - 1) * stride + filter_size` for "VALID".
      name: A name for the operation.

    Returns:
      The larger images. Where windows overlap, values at one pixel are added.

    Raises:
      Exception: A position is outside its window or the image. The framework chooses the class.
    """
    strides = filter_size if strides is None else strides
    return _ops.max_unpooling2d(
        input, argmax, _pair(filter_size), _pair(strides), padding, _pair(output_size), name=name
    )


def conv2d_transpose_bias(
    input: Any,
    filter: Any,
    bias: Any,
    strides: Size = 2,
    padding: str = "SAME",
    output_size: Size | None = None,
    name: str | None = None,
) -> Any:
    """Computes `tf.nn.conv2d_transpose`, and adds a bias.

    Args:
      input: Images of float32 or float64.
      filter: Weights in TFLite's order: [output channels, height, width, input channels].
      bias: One value for each output channel.
      strides: The distance in the output between two pixels of the input.
      padding: "SAME" or "VALID".
      output_size: The output's height and width, with the same default as for `max_unpool`.
      name: A name for the operation.

    Returns:
      The larger images.
    """
    return _ops.convolution2d_transpose_bias(
        input, filter, bias, _pair(strides), padding, _pair(output_size), name=name
    )
