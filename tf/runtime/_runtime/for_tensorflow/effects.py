"""Calls an op that takes states or updates variables."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .. import queries
from ..attributes import python_name
from ..definitions import Definition
from ..results import with_new_values
from . import internals, tensors

Run = Callable[..., Any]


def with_settings(token: tf.Tensor, encoded: list[int]) -> tf.Tensor:
    """Lets a shape rule in a graph see the attributes of the token's state."""
    token.tfop_settings = encoded
    return token


def _beside(tensor: tf.Tensor) -> Any:
    """Unlike a device's name, this does not tie a SavedModel to one cluster."""
    if tf.executing_eagerly():
        return tf.device(tensor.device)
    return tf.compat.v1.get_default_graph().colocate_with(tf.convert_to_tensor(tensor).op)


def _in_graph(run: Run, args: Sequence[Any]) -> Any:
    """An op with no output gives its node. A session needs that, but no function may return it."""
    graph = tf.compat.v1.get_default_graph()
    with internals.running_in_order(graph):
        result = run(*args)
    return None if isinstance(result, tf.Operation) and graph.building_function else result


def with_states(definition: Definition, run: Run) -> Run:
    """`run` takes tokens. The result also takes an object, or the holder in one."""
    places = [at for at, each in enumerate(definition.inputs) if each.state]

    def run_with_states(*args: Any) -> Any:
        given, is_eager, is_local = list(args), tf.executing_eagerly(), True
        for at in places:
            holder = getattr(args[at], "_tfop_state", args[at])
            if hasattr(holder, "token_in_graph"):
                given[at] = holder.token if is_eager else holder.token_in_graph()
                is_local &= holder.is_local
            elif hasattr(holder, "is_tfop_state"):
                raise TypeError(
                    f"{definition.declared_name} cannot take a state of a loaded SavedModel. Call "
                    "a function that was saved with it, or restore a checkpoint into a new object."
                )
            elif not tf.is_tensor(holder):
                wanted = definition.inputs[at]
                raise TypeError(
                    f"{definition.declared_name}: {wanted.name} must be an object of the class "
                    f"{wanted.state.rpartition('>')[2]}, but is a {type(holder).__name__}."
                )
        if is_eager and is_local:
            return run(*given)
        with _beside(given[places[0]]):
            return run(*given) if is_eager else _in_graph(run, given)

    return run_with_states


def with_handles(definition: Definition, generated: Run) -> Run:
    """Wraps TensorFlow's function, which takes handles and cannot infer their types."""
    count, parameters = len(definition.variables), inspect.signature(generated).parameters
    typed = {python_name(x.type_attr): at for at, x in enumerate(definition.variables)}
    typed = {name: at for name, at in typed.items() if name in parameters}
    names = [name for name in parameters if name not in typed]

    def call(*args: Any) -> Any:
        given = [*(x.handle for x in args[:count]), *args[count:]]
        dtypes = {name: tf.as_dtype(args[at].dtype) for name, at in typed.items()}
        return generated(**dict(zip(names, given, strict=True)), **dtypes)

    return call


def _has_other_copies(variable: Any) -> bool:
    """Says whether they must stay equal to this one, and nobody is updating each in turn."""
    if not isinstance(variable, tf.distribute.DistributedValues):
        return False
    strategy, replica = variable.distribute_strategy, tf.distribute.get_replica_context()
    if variable.synchronization == tf.VariableSynchronization.ON_READ and replica:
        return replica.strategy is not strategy
    updating = internals.find("python.distribute.distribute_lib:get_update_replica_id")
    return strategy.num_replicas_in_sync > 1 and (not updating or updating() is None)


def _check_are_variables(definition: Definition, variables: Sequence[Any]) -> None:
    for at, (each, x) in enumerate(zip(definition.variables, variables, strict=True)):
        start = f"{definition.declared_name}: {each.name}"
        if not hasattr(type(x), "handle"):
            raise TypeError(f"{start} must be a variable, but is a {type(x).__name__}.")
        if _has_other_copies(x if isinstance(x, tf.Variable) else x.value):
            raise NotImplementedError(
                f"{start} has a copy on each replica, and the op would update only one. Call it in "
                "an optimizer's update_step, or through the strategy's extended.update."
            )
        if any(x.handle is other.handle for other in variables[:at]):
            raise ValueError(f"{start} is the same variable as an earlier input. Pass another.")


def _typed_as_variables(definition: Definition, args: Sequence[Any]) -> list[Any]:
    """A number takes the dtype of the variable with which it shares a type."""
    dtypes = {
        x.type_attr: value.dtype for x, value in zip(definition.variables, args, strict=False)
    }
    given = dict(zip(definition.parameters(), args, strict=False))
    for each in definition.inputs[len(definition.variables) :]:
        if each.type_attr and each.type_attr in dtypes:
            items = each.items_of(given[each.name])
            items = [tf.convert_to_tensor(x, dtype_hint=dtypes[each.type_attr]) for x in items]
            given[each.name] = items if each.is_list else next(iter(items), None)
    return [*given.values(), args[-1]]


def with_variables(definition: Definition, in_place: Run, on_values: Callable[[], Run]) -> Run:
    """Updates in place where that can be. `on_values` gives the op that takes and gives values."""
    library, count = definition.library, len(definition.variables)
    others = definition.inputs[count:]
    # TensorFlow would infer such a type from an input that may be missing.
    unsure = {x.type_attr for x in others if x.is_optional and x.type_attr}
    unsure -= {x.type_attr for x in others if not x.is_optional}
    is_possible = library.portable_updates_in_place() and not unsure
    obstacle = queries.reason(library.portable_gpu_obstacle)
    serves_a_gpu = definition.has_gpu_kernel and not obstacle

    def by_assignment(*args: Any) -> Any:
        handles = [x.handle for x in args[:count]]
        dtypes = [tf.as_dtype(x.dtype) for x in args[:count]]
        values = [
            tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
            for handle, dtype in zip(handles, dtypes, strict=True)
        ]
        outputs, found = [y.name for y in definition.outputs], on_values()(*values, *args[count:])
        result, new = with_new_values(definition.declared_name, outputs, count, found)
        assigned = [
            tf.raw_ops.AssignVariableOp(resource=handle, value=value)
            for handle, value in zip(handles, new, strict=True)
        ]
        return result, assigned

    def run_with_variables(*args: Any) -> Any:
        _check_are_variables(definition, args[:count])
        given = _typed_as_variables(definition, args)
        if not tf.executing_eagerly():
            graph = tf.compat.v1.get_default_graph()
            for x in args[:count] if hasattr(graph, "watch_variable") else ():
                # Keras exports only the variables that a function has watched.
                graph.watch_variable(x if isinstance(x, tf.Variable) else x.value)
            if internals.is_compiled_by_xla(graph):
                return by_assignment(*given)[0]  # XLA holds the variables' locks while it runs.
            if internals.is_saving_a_model():  # The TensorFlow that loads it may lack the way.
                return _in_turn(by_assignment, given, count)
        if not (is_possible and (serves_a_gpu or all(map(_is_on_the_cpu, args[:count])))):
            return _in_turn(by_assignment, given, count)
        result = in_place(*given)
        if not tf.executing_eagerly():
            node = tensors.node_of(result)
            shapes = [tf.TensorShape(x.shape) for x in args[:count]]
            tensors.apply_rule(definition, node, [*shapes, *(x.shape for x in node.inputs[count:])])
        return result

    return lambda *args: (
        run_with_variables(*args) if tf.executing_eagerly() else _in_graph(run_with_variables, args)
    )


def gradient_on_values(definition: Definition, node: Any, *gradients: Any) -> Any:
    """The op on values has the gradient that the op itself has, whenever that was registered."""
    if not (gradient := internals.gradient(definition.name)):
        raise LookupError(f"No gradient defined for operation {definition.declared_name!r}.")
    return gradient(node, *gradients[: -len(definition.variables)])


def _is_on_the_cpu(variable: Any) -> bool:
    """A graph does not know the device of a variable that is an argument."""
    return "CPU:" in variable.handle.device or not tf.config.list_logical_devices("GPU")


def _in_turn(update: Run, args: Sequence[Any], count: int) -> Any:
    """Holds one lock from the reading to the assigning, so that no other thread's step is lost."""

    def locked() -> Any:
        # Whatever the update waits for may need the lock too, so all of that comes first.
        ready = [tf.raw_ops.VarIsInitializedOp(resource=x.handle) for x in args[:count]]
        ready += [tf.identity(x) for x in tf.nest.flatten(args[count:]) if isinstance(x, tf.Tensor)]
        with tf.control_dependencies(ready), _beside(ready[0]):
            lock = tf.raw_ops.MutexLock(mutex=tf.raw_ops.MutexV2(shared_name="tfop_variables"))
        try:
            with tf.control_dependencies([lock]):
                result, assigned = update(*args)
            with tf.control_dependencies(assigned), _beside(lock):
                tf.raw_ops.ConsumeMutexLock(mutex_lock=lock)
        finally:
            del lock  # In eager mode it ends with its tensor, which a traceback would keep.
        return result

    # A function of its own starts only after all earlier uses of the variables.
    return locked() if tf.executing_eagerly() else tf.function(locked, autograph=False)()
