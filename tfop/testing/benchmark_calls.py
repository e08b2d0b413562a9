"""Makes the calls that `benchmark` times, so that each does all of its work and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from tfop.testing.case import Case, Function, is_array
from tfop.testing.compare import Tolerance
from tfop.testing.timing import Call

# TensorFlow knows these ops' results from the shapes alone.
_SHAPE_OPS = ("Shape", "ShapeN", "Size", "Rank")


class NoGraph(Exception):
    """Says why a function has no time in a graph."""


def arguments_of(op: Function, sample: Sequence[Any]) -> list[Any]:
    """Makes the inputs tensors, so that no call spends time on converting them."""
    case = Case(op, sample, None, Tolerance())
    arguments = case.arguments_with([tf.constant(array) for array in case.inputs])

    def like(given: Any, tensor: Any) -> Any:
        return tf.Variable(tensor) if isinstance(given, tf.Variable) else tensor

    return [
        made
        if isinstance(made, tf.Tensor) and not is_array(given)
        else tf.nest.map_structure(like, given, made)
        for given, made in zip(sample, arguments, strict=True)
    ]


def _is_constant(outputs: list[tf.Tensor]) -> bool:
    waiting, seen = [output.op for output in outputs], set()
    while waiting:
        if (node := waiting.pop()) not in seen and node.type not in _SHAPE_OPS:
            if node.type == "Placeholder" or node.op_def.is_stateful:
                return False
            seen.add(node)
            waiting += [*(tensor.op for tensor in node.inputs), *node.control_inputs]
    return True


def in_graph(function: Function, arguments: list[Any]) -> Call:
    """The inputs are fed to the graph, since TensorFlow computes a constant only once."""
    leaves = tf.nest.flatten(arguments)
    fed = {at: leaf for at, leaf in enumerate(leaves) if isinstance(leaf, tf.Tensor)}

    def body(*tensors: tf.Tensor) -> Any:
        filled = dict(enumerate(leaves)) | dict(zip(fed, tensors, strict=True))
        return with_autograph(*tf.nest.pack_sequence_as(arguments, list(filled.values())))

    def with_autograph(*given: Any) -> Any:
        try:
            return function(*given)
        except tf.errors.OperatorNotAllowedInGraphError:
            return tf.function(function)(*given)

    traced = tf.function(body, autograph=False)
    try:
        graph = traced.get_concrete_function(*fed.values()).graph
    except Exception as error:  # It may be written in NumPy.
        reason = str(error).strip().partition("\n")[0][:100]
        raise NoGraph(f"cannot be traced ({type(error).__name__}: {reason})") from None
    if _is_constant(graph.outputs):
        raise NoGraph("uses no input's values, so a graph would compute it only once")
    return partial(traced, *fed.values())


def waiter() -> Callable[[], None] | None:
    """Returns a function that waits for earlier calls, if one may return before it is done."""
    has_accelerator = any(each.device_type != "CPU" for each in tf.config.list_logical_devices())

    def wait() -> None:
        context.async_wait()
        if has_accelerator:
            tf.test.experimental.sync_devices()

    return wait if has_accelerator or context.is_async() else None


@contextmanager
def real_graphs(*, rewrites: bool) -> Iterator[None]:
    """Both settings are the process's, so it restores them."""
    optimizer, key = tf.config.optimizer, "disable_meta_optimizer"
    was_off = optimizer.get_experimental_options().get(key, False)
    was_eager = tf.config.functions_run_eagerly()
    optimizer.set_experimental_options({key: not rewrites})
    tf.config.run_functions_eagerly(False)
    try:
        yield
    finally:
        optimizer.set_experimental_options({key: was_off})
        tf.config.run_functions_eagerly(was_eager)
