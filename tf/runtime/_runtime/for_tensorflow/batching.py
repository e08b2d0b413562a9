"""Runs a portable op under tf.vectorized_map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .. import gradients, rows, signatures
from ..definitions import Definition, grouped, spread
from . import internals, tensors


def register_rule(definition: Definition, run: Callable[..., Any]) -> None:
    """Takes an op that declares its rows."""

    def rule(node: tf.Operation, inputs: Sequence[tf.Tensor], is_mapped: Sequence[bool]) -> Any:
        def call(*given: tf.Tensor) -> Any:
            named = grouped(definition.inputs, node.get_attr, given)
            return tf.nest.flatten(list(gradients.run_like(definition, run, node, named).values()))

        described = rows.Node(
            definition.is_elementwise,
            spread(definition.inputs, node.get_attr),
            spread(definition.outputs, node.get_attr),
            tensors.rule_of(definition, node),
        )
        outputs = rows.in_one_call(described, call, inputs, is_mapped, tensors)
        return outputs or row_by_row(node, inputs, is_mapped)

    internals.add_batching_rule(definition.name, rule)


def row_by_row(node: tf.Operation, inputs: Sequence[tf.Tensor], is_mapped: Sequence[bool]) -> Any:
    """Unlike TensorFlow's own loop, this one has a gradient that XLA compiles."""

    @signatures.left_alone_by_autograph
    def for_one_row(row: dict[int, tf.Tensor]) -> list[tf.Tensor]:
        given = [row.get(at, x) for at, x in enumerate(inputs)]
        dtypes, attrs = [y.dtype for y in node.outputs], dict(node.node_def.attr)
        copy = tf.compat.v1.get_default_graph().create_op(node.type, given, dtypes, attrs=attrs)
        for output, original in zip(copy.outputs, node.outputs, strict=True):
            output.set_shape(original.shape)
        return list(copy.outputs)

    mapped = {at: x for at, x in enumerate(inputs) if is_mapped[at]}
    specs = [tf.TensorSpec(y.shape, y.dtype) for y in node.outputs]
    return tf.map_fn(for_one_row, mapped, fn_output_signature=specs)
