"""What the ops in a traced graph say about the function."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

# These are declared stateful, but add no variation of their own to a result.
_STEADY = {
    *("Assert", "CheckNumerics", "CheckNumericsV2", "Print", "PrintV2"),
    *("Case", "If", "StatefulPartitionedCall", "While"),
    *("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"),
    *("LookupTableFindV2", "LookupTableSizeV2"),
}


def nodes_in(graph: tf.Graph) -> list[Any]:
    """Returns the NodeDefs, in nested functions too."""
    definition = graph.as_graph_def()
    functions = definition.library.function
    nodes = [*definition.node, *(node for function in functions for node in function.node_def)]
    calls = {function.signature.name for function in functions}
    return [node for node in nodes if node.op not in calls]


def ops_in(graph: tf.Graph) -> list[str]:
    return sorted({node.op for node in nodes_in(graph)})


def kernels_of(op: str, device: str) -> list[Any]:
    registered = kernels.get_registered_kernels_for_op(op).kernel
    return [kernel for kernel in registered if kernel.device_type in (device, "DEFAULT")]


def is_custom(op: str) -> bool:
    return not (hasattr(tf.raw_ops, op) or op.startswith("_"))


def is_stateless_random(op: str) -> bool:
    return op.startswith("Stateless") and op.removeprefix("Stateless") not in _STEADY


def may_vary(op: str) -> bool:
    definition = op_def_registry.get(op)
    return op not in _STEADY and definition is not None and definition.is_stateful
