"""Wraps the functions of portable ops.

TensorFlow's C API shows a shape rule neither attributes nor the values of inputs, and cannot mark a
node for XLA. So Python finishes each node of a portable op that joins a graph.
"""

from __future__ import annotations

import ctypes
import functools
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import tensorflow as tf

from .. import queries, records
from . import converter, exact_values, functions, internals

_UNKNOWN_VALUE = -(2**63)


def wrapped(module: ModuleType, build: records.PortableBuild, has_delegate: bool) -> ModuleType:
    """Returns a module like `module`, whose functions convert attributes and finish nodes.

    A stored model brings nodes that no function here has made. So what their results depend on is
    installed at once, for the ops that need it, and the rest waits for a node.
    """
    library = ctypes.CDLL(str(build.library))
    if not hasattr(library, "portable_infer_shapes"):
        raise records.record_of_another(build, "is not portable")
    obstacle = queries.reason(library.portable_gpu_obstacle)
    if obstacle and tf.config.list_physical_devices("GPU"):
        message = f"{build.owner} runs no kernel on the GPU, because {obstacle}."
        warnings.warn(f"{message} Its ops run on the CPU.", RuntimeWarning, stacklevel=1)

    result = ModuleType(module.__name__)
    vars(result).update(vars(module))
    for op, names in functions.names_in(module, build.ops).items():
        finish = _finish_node if _keeps_order_and_count(library, op) else _refuse_node
        if doubles := exact_values.doubles_of(build.library, op):
            internals.install(exact_values.show_to_gradients, {op})
        if has_delegate and _hides_rank(library, op):
            converter.explain_unknown_rank(op)
        for name in names:
            converting = exact_values.converting_attributes(getattr(module, name), op, doubles)
            setattr(result, name, _finishing(converting, op, functools.partial(finish, library)))
    return result


def _keeps_order_and_count(library: ctypes.CDLL, op: str) -> bool:
    """Has graphs call a stateful op as eager mode does. Returns False if they cannot."""
    if not internals.definition(op).is_stateful or queries.is_true(library.portable_only_reads, op):
        return True
    hooks = (internals.refuse_in_vectorized_map, internals.keep_in_order)
    return all(internals.install(hook, {op}) for hook in hooks)


def _hides_rank(library: ctypes.CDLL, op: str) -> bool:
    """Says whether only Python can know the rank of the op's outputs."""
    needs_attributes = queries.is_true(library.portable_shape_needs_attrs, op)
    return needs_attributes and not queries.is_true(library.portable_has_partial_shape, op)


def _finishing(
    function: Callable[..., Any], op: str, finish: Callable[[tf.Operation], None]
) -> Callable[..., Any]:
    @functools.wraps(function)
    def finishing(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if not tf.executing_eagerly():
            # Keras 2 may give a stand-in, which has no node.
            node = getattr(tf.nest.flatten(result)[0], "op", None)
            if isinstance(node, tf.Operation) and node.type == op:
                finish(node)
        return result

    # AutoGraph leaves it alone. do_not_convert would add a tenth to a small eager call.
    vars(finishing)["autograph_info__"] = None
    return finishing


def _refuse_node(_: ctypes.CDLL, node: tf.Operation) -> None:
    raise NotImplementedError(
        f"{node.type} is stateful, and this build cannot keep its calls in order in the graphs of "
        f"TensorFlow {tf.__version__}. Call it eagerly, or build the package with a newer tfop."
    )


def _finish_node(library: ctypes.CDLL, node: tf.Operation) -> None:
    deciding = [
        each.name
        for position, each in enumerate(node.op_def.input_arg)
        if queries.is_true(library.portable_decides_shape, node.type, position)
    ]
    if deciding or queries.is_true(library.portable_shape_needs_attrs, node.type):
        _set_shapes(library, node, deciding)
    # A cluster that TensorFlow chooses itself gains nothing from the op, and might need its result
    # while compiling. jit_compile=True ignores this.
    internals.mark_for_xla(node, "_XlaCompile", b=False)
    if deciding:
        names = [name.encode() for name in deciding]
        internals.mark_for_xla(node, "_XlaCompileTimeConstantInputs", list={"s": names})
    dtypes = {tensor.dtype for tensor in [*node.inputs, *node.outputs]}
    _warn_of_missing_xla_kernel(library, node, has_strings=tf.string in dtypes)
    if tf.bfloat16 in dtypes:
        converter.explain_bfloat16(node.type)
    if _hides_rank(library, node.type):
        converter.explain_unknown_rank(node.type)


def _warn_of_missing_xla_kernel(
    library: ctypes.CDLL, node: tf.Operation, has_strings: bool
) -> None:
    """TensorFlow's error gives no reason. This only warns, as the graph may never be compiled."""
    reason = "XLA has no strings" if has_strings else queries.reason(library.portable_xla_obstacle)
    if reason and internals.is_compiled_by_xla(node.graph):
        warnings.warn(
            f"{node.type} cannot run under XLA, because {reason}. Call the op outside "
            "the function that has jit_compile=True, or give Keras jit_compile=False.",
            RuntimeWarning,
            stacklevel=4,
        )


def _known_values(tensor: tf.Tensor) -> list[int]:
    values = tf.get_static_value(tensor, partial=True)
    flat = values.ravel().tolist() if hasattr(values, "ravel") else []
    return [_UNKNOWN_VALUE if value is None else int(value) for value in flat]


def _set_shapes(library: ctypes.CDLL, node: tf.Operation, deciding: list[str]) -> None:
    numbers: list[int] = []
    exact = exact_values.of_node(node)
    for attr in node.op_def.attr:
        if attr.type != "type" and attr.name != exact_values.ATTRIBUTE:
            value = node.get_attr(attr.name)
            if "float" in attr.type and attr.name in exact:
                value = [int.from_bytes(each, "little", signed=True) for each in exact[attr.name]]
            numbers += queries.encode(value if isinstance(value, list) else [value])
    names = [
        each.name
        for each in node.op_def.input_arg
        for _ in range(node.get_attr(each.number_attr) if each.number_attr else 1)
    ]
    for name, tensor in zip(names, node.inputs, strict=True):
        if tensor.shape.rank is None:
            numbers.append(-1)
        else:
            numbers += queries.encode([-1 if size is None else size for size in tensor.shape])
        if name in deciding:
            numbers += queries.encode(_known_values(tensor))
    answer = queries.ask(library.portable_infer_shapes, node.type, numbers)
    for output in node.outputs:
        if (shape := answer.shape()) is not None:
            output.set_shape(shape)
