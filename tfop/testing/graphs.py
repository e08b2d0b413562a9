"""What the ops in a traced graph say about the function."""

from __future__ import annotations

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

# These are declared stateful, but add no variation of their own to a result.
_STEADY = {
    *("Assert", "CheckNumerics", "CheckNumericsV2", "Print", "PrintV2"),
    *("Case", "If", "StatefulPartitionedCall", "While"),
    *("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"),
    *("LookupTableFindV2", "LookupTableSizeV2"),
}


def ops_in(graph: tf.Graph) -> list[str]:
    """In nested functions too."""
    definition = graph.as_graph_def()
    functions = definition.library.function
    nodes = [*definition.node, *(node for function in functions for node in function.node_def)]
    return sorted({node.op for node in nodes} - {function.signature.name for function in functions})


def is_custom(op: str) -> bool:
    return not (hasattr(tf.raw_ops, op) or op.startswith("_"))


def is_stateless_random(op: str) -> bool:
    return op.startswith("Stateless") and op.removeprefix("Stateless") not in _STEADY


def may_vary(op: str) -> bool:
    definition = op_def_registry.get(op)
    return op not in _STEADY and definition is not None and definition.is_stateful
