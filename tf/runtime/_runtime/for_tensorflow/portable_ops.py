"""Wraps the functions of portable ops.

TensorFlow's C API shows a shape rule neither attributes nor the values of inputs, and cannot mark a
node for XLA. So Python finishes each node of a portable op that joins a graph.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import tensorflow as tf

from .. import gradients, queries, records, signatures
from ..definitions import ON_VALUES, Definition, definitions_in, is_helper, states_among
from ..results import result_class
from . import batching, converter, effects, exact_values, functions, internals, ragged, tensors


class Op:
    """`run` takes each parameter of the op's function by position."""

    def __init__(
        self, definition: Definition, generated: Callable[..., Any], library: dict[str, Op]
    ) -> None:
        """`library` has, or will have, the other ops."""
        self.definition = definition
        if definition.variables:
            generated = effects.with_handles(definition, generated)
        self.run = _runner(definition, generated)
        if definition.has_state:
            self.run = effects.with_states(definition, self.run)
        if definition.variables:
            twin = definition.declared_name + ON_VALUES
            self.run = effects.with_variables(definition, self.run, lambda: library[twin].run)

    def set_gradient(self, gradient: gradients.Gradient) -> None:
        """Takes one that serves every framework."""
        summed = gradients.with_shapes_of_inputs(self.definition, gradient, tensors.sum_to)
        internals.set_gradient(self.definition.name, summed)


def wrapped(module: ModuleType, build: records.PortableBuild, has_delegate: bool) -> ModuleType:
    """Returns a module like `module`, whose functions convert attributes and finish nodes.

    A stored model brings nodes that no function here has made. So what their results depend on is
    installed at once, for the ops that need it, and the rest waits for a node.
    """
    library = ctypes.CDLL(str(build.library))
    if not hasattr(library, "portable_definitions"):
        raise records.record_of_another(build, "is not portable")
    obstacle = queries.reason(library.portable_gpu_obstacle)
    if obstacle and tf.config.list_physical_devices("GPU"):
        message = f"{build.owner} runs no kernel on the GPU, because {obstacle}."
        warnings.warn(f"{message} Its ops run on the CPU.", RuntimeWarning, stacklevel=1)

    result = ModuleType(module.__name__)
    ops: dict[str, Op] = {}
    vars(result).update(vars(module), _portable_ops=ops)
    definitions = definitions_in(library)
    if states_among(definitions):
        from . import resources  # Only a package of portable ops has this file.

        resources.let_loaded_states_end()
    names = functions.names_in(module, [each.name for each in definitions.values()])
    for declared_name, definition in definitions.items():
        generated = [getattr(module, name) for name in names[definition.name]]
        op = ops[declared_name] = Op(definition, generated[0], ops)
        for name, original in zip(names[definition.name], generated, strict=True):
            function = signatures.function(definition, name, op.run)
            # TensorFlow keeps a function's dispatchers in its attributes.
            vars(function).update(vars(original), __signature__=inspect.signature(function))
            # tf.function would put that in the place of this one, where it is an argument.
            vars(function).pop("__wrapped__", None)
            vars(function)["of_tensorflow"] = original  # check_op looks for calls of that.
            function.__module__ = original.__module__
            setattr(result, name, function)
        if any(each.kind == "double" for each in definition.attrs):
            internals.install(exact_values.show_to_gradients, {definition.name})
        if has_delegate and _hides_rank(definition):
            converter.explain_unknown_rank(definition.name)
        if (definition.has_state or definition.variables) and not is_helper(declared_name):
            converter.refuse_effects(definition.name)
        if definition.variables:
            twin = definitions[declared_name + ON_VALUES].name
            internals.set_gradient(twin, functools.partial(effects.gradient_on_values, definition))
        if definition.has_rows:
            batching.register_rule(definition, op.run)
    for op in ops.values():
        if (other := ops.get(op.definition.gradient)) and not internals.gradient(
            op.definition.name
        ):
            op.set_gradient(gradients.declared(op.definition, other.definition, other.run))
    return result


def _runner(definition: Definition, generated: Callable[..., Any]) -> Callable[..., Any]:
    count, convert = len(definition.inputs), exact_values.converter(definition)
    finish = _finish_node if _keeps_order_and_count(definition) else _refuse_node
    outputs = tuple(each.name for each in definition.outputs)
    several = result_class(definition.declared_name, outputs) if len(outputs) > 1 else None
    eager_tensor = internals.find("python.framework.ops:EagerTensor")

    def run(*args: Any) -> Any:
        """This takes the inputs first, and an optional one as a list."""
        try:
            result = generated(*args[:count], *convert(args[count:-1]), args[-1])
        except (TypeError, ValueError):
            if not (definition.is_elementwise and ragged.is_in(args[:count])):
                raise
            return ragged.on_flat_values(definition, run, args[:count], args[count:])
        if result is None or result.__class__ is eager_tensor:  # Asking for the mode is slower.
            return result
        if not tf.executing_eagerly():
            node = tensors.node_of(result)
            if isinstance(node, tf.Operation) and node.type == definition.name:
                finish(definition, node)
        return several._make(result) if several else result

    def run_with_optional_inputs(*args: Any) -> Any:
        given = dict(zip(definition.parameters(), args, strict=False))
        for each in definition.inputs:
            if each.is_optional:
                given[each.name] = each.items_of(given[each.name])
        inputs = [given.pop(each.name) for each in definition.inputs]
        return run(*inputs, *given.values(), args[-1])

    return run_with_optional_inputs if any(x.is_optional for x in definition.inputs) else run


def _keeps_order_and_count(definition: Definition) -> bool:
    """Has graphs call a stateful op as eager mode does. Returns False if they cannot."""
    hooks = (internals.refuse_in_vectorized_map, internals.keep_in_order)
    return not definition.is_stateful or all(internals.install(x, {definition.name}) for x in hooks)


def _hides_rank(definition: Definition) -> bool:
    """Says whether only Python can know the rank of the op's outputs."""
    return definition.rule_needs_attrs and not definition.has_partial_rule


def _refuse_node(_: Definition, node: tf.Operation) -> None:
    raise NotImplementedError(
        f"{node.type} is stateful, and this build cannot keep its calls in order in the graphs of "
        f"TensorFlow {tf.__version__}. Call it eagerly, or build the package with a newer tfop."
    )


def _finish_node(definition: Definition, node: tf.Operation) -> None:
    deciding = [each.name.encode() for each in definition.inputs if each.decides_shape]
    # A handle does not show its variable's shape, so effects.py applies the rule of such an op.
    needs_rule = deciding or definition.rule_needs_attrs or definition.has_state
    if needs_rule and not definition.variables:
        tensors.apply_rule(definition, node, [x.shape for x in node.inputs])
    # A cluster that TensorFlow chooses itself gains nothing from the op, and might need its result
    # while compiling. jit_compile=True ignores this.
    internals.mark_for_xla(node, "_XlaCompile", b=False)
    if deciding:
        internals.mark_for_xla(node, "_XlaCompileTimeConstantInputs", list={"s": deciding})
    dtypes = {tensor.dtype for tensor in [*node.inputs, *node.outputs]}
    _warn_of_missing_xla_kernel(definition.library, node, has_strings=tf.string in dtypes)
    if tf.bfloat16 in dtypes:
        converter.explain_bfloat16(node.type)
    if _hides_rank(definition):
        converter.explain_unknown_rank(node.type)
    internals.loop_in_vectorized_map(node.type, batching.row_by_row)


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
            stacklevel=5,
        )
