"""Ragged inputs, which only an elementwise op takes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from ..definitions import Definition


def is_in(value: Any) -> bool:
    return any(isinstance(each, tf.RaggedTensor) for each in tf.nest.flatten(value))


def refuse(op: str, arguments: Mapping[str, Any]) -> None:
    """Looks at the arguments of a call that has failed."""
    for name, value in arguments.items():
        if is_in(value):
            raise TypeError(
                f"{op} cannot take the ragged tensor {name}. Pass its flat_values, as "
                "tf.ragged.map_flat_values does, or pad it with to_tensor(). A portable op that is "
                "declared .elementwise() takes it as it is."
            ) from None


def _broadcast_flat(x: Any, zeros: tf.RaggedTensor) -> tf.Tensor:
    """Returns the elements that x has at each flat value of `zeros`."""
    is_ragged = isinstance(x, tf.RaggedTensor)
    values = x.flat_values if is_ragged else x
    positions = tf.reshape(tf.range(tf.size(values, tf.int64)), tf.shape(values, tf.int64))
    positions = x.with_flat_values(positions) if is_ragged else positions
    return tf.gather(tf.reshape(values, [-1]), (positions + zeros).flat_values)


def on_flat_values(
    definition: Definition, run: Callable[..., Any], inputs: Sequence[Any], rest: Sequence[Any]
) -> Any:
    """Broadcasts the inputs as TensorFlow's own arithmetic does."""
    pairs = list(zip(definition.inputs, inputs, strict=True))
    items = [(each, x) for each, value in pairs for x in (value if each.length_attr else [value])]
    typed = {each.type_attr: x.dtype for each, x in items if tf.is_tensor(x) and each.type_attr}
    flat = [
        x if tf.is_tensor(x) else tf.convert_to_tensor(x, each.dtype or typed.get(each.type_attr))
        for each, x in items
    ]
    shaped = [at for at, x in enumerate(flat) if x.shape.rank != 0]
    if len(shaped) == 1:
        like = flat[shaped[0]]
        flat[shaped[0]] = like.flat_values
    else:
        like = functools.reduce(operator.add, (tf.zeros_like(flat[at], tf.int64) for at in shaped))
        flat = [_broadcast_flat(x, like) if at in shaped else x for at, x in enumerate(flat)]
    remaining = iter(flat)
    given = [
        [next(remaining) for _ in value] if each.length_attr else next(remaining)
        for each, value in pairs
    ]
    return tf.nest.map_structure(like.with_flat_values, run(*given, *rest))
