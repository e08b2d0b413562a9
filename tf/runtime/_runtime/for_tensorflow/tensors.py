"""The shapes of tensors, of which a graph may know only a part."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf

from ..definitions import UNKNOWN_VALUE, Definition, Shape, spread
from ..gradients import broadcast_axes
from . import exact_values


def known_shape(tensor: tf.Tensor) -> Shape:
    return None if tensor.shape.rank is None else list(tensor.shape.as_list())


def sizes(tensor: tf.Tensor) -> list[Any]:
    """Gives a tensor for each size that is not known. The rank must be."""
    known = tensor.shape.as_list()
    found = tf.shape(tensor, tf.int64) if None in known else known
    return [found[axis] if size is None else size for axis, size in enumerate(known)]


def reshape(tensor: tf.Tensor, sizes: list[Any]) -> tf.Tensor:
    return tf.reshape(tensor, tf.convert_to_tensor(sizes, tf.int64))


def broadcast_to(tensor: tf.Tensor, sizes: list[Any]) -> tf.Tensor:
    """It adds one axis in front. tf.broadcast_to has a limit on the rank."""
    repeated = tf.broadcast_to(tf.reshape(tensor, [1, -1]), [sizes[0], tf.size(tensor, tf.int64)])
    return reshape(repeated, sizes)


def sum_to(gradient: Any, tensor: tf.Tensor) -> Any:
    """Sums over the axes along which `tensor` was broadcast."""
    gradient = tf.convert_to_tensor(gradient)
    if not (gradient.shape.is_fully_defined() and tensor.shape.is_fully_defined()):
        wanted, found = tf.shape(tensor, tf.int64), tf.shape(gradient, tf.int64)
        axes = tf.raw_ops.BroadcastGradientArgs(s0=wanted, s1=found).r0
        # The gradient of a sum fails for int64 axes that the graph does not know.
        return tf.reshape(tf.reduce_sum(gradient, tf.cast(axes, tf.int32)), wanted)
    if gradient.shape == tensor.shape:
        return gradient
    axes = broadcast_axes(gradient.shape, tensor.shape)
    return tf.reshape(tf.reduce_sum(gradient, axes), tensor.shape)


def _known_values(tensor: tf.Tensor) -> list[int]:
    values = tf.get_static_value(tensor, partial=True)
    flat = values.ravel().tolist() if hasattr(values, "ravel") else []
    return [UNKNOWN_VALUE if value is None else int(value) for value in flat]


def rule_of(definition: Definition, node: tf.Operation) -> Callable[[Sequence[Shape]], list[Shape]]:
    """Returns the shape rule of a node in a graph."""
    values = {}
    for each, x in zip(spread(definition.inputs, node.get_attr), node.inputs, strict=True):
        if each.decides_shape:
            values[each.name] = _known_values(x)
        elif each.state and hasattr(x, "tfop_settings"):
            values[each.name] = x.tfop_settings
    return partial(definition.shapes, exact_values.attrs_of(definition, node), values)


def apply_rule(definition: Definition, node: tf.Operation, given: Sequence[tf.TensorShape]) -> None:
    known = [None if shape.rank is None else shape.as_list() for shape in given]
    for output, shape in zip(node.outputs, rule_of(definition, node)(known), strict=True):
        output.set_shape(shape)


def node_of(result: Any) -> Any:
    """Takes what an op's function gives in a graph. Keras 2 may give a stand-in, with no node."""
    first = tf.nest.flatten(result)[0]
    return first if isinstance(first, tf.Operation) else getattr(first, "op", None)
