"""Finds what to run in JAX for a function of TensorFlow's."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from collections.abc import Iterator
from functools import partial
from types import FrameType
from typing import Any, NamedTuple

import tensorflow as tf

from tfop.testing.builds import Build
from tfop.testing.case import Case, Function
from tfop.testing.op_calls import watched

# A function may call its ops in a loop.
_MOST_CALLS_OF_AN_OP = 2


class Twin(NamedTuple):
    """A call in TensorFlow, and the function for JAX that takes the same arguments."""

    title: str
    case: Case
    function: Function


def _parameters(function: Function) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name != "name"]


def _jax_module(build: Build) -> Any:
    """Importing it also registers the gradients."""
    name = f"{build.package}.jax"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _namesake(case: Case, build: Build) -> Twin | None:
    """Finds what users call in JAX, if the checked function is what they call in TensorFlow."""
    name = getattr(case.op, "__name__", "")
    if getattr(build.functions, name, None) is case.op and not case.roles.variables:
        return Twin(f"{build.package}.{name}", case, case.op)
    function = getattr(_jax_module(build), name, None)
    is_exported = getattr(importlib.import_module(build.package), name, None) is case.op
    if callable(function) and is_exported and not case.roles.variables:
        shared = zip(_parameters(function), _parameters(case.op), strict=False)
        if len(_parameters(function)) >= case.argument_count and all(a == b for a, b in shared):
            return Twin(f"{build.package}.jax.{name}", case, function)
    return None


def _calls_of_ops(case: Case) -> list[tuple[Function, dict[str, Any]]]:
    """Lists each call of a function that TensorFlow has written for an op, with its arguments."""
    calls = []

    def look(frame: FrameType) -> None:
        if "_IS_TENSORFLOW_PLUGIN" in frame.f_globals:
            calls.append((frame.f_globals.get(frame.f_code.co_name), dict(frame.f_locals)))

    watched(case.run, look)
    return [(function, arguments) for function, arguments in calls if function]


def _with_keywords(function: Function, names: list[str], others: dict[str, Any]) -> Function:
    return lambda *values: function(**dict(zip(names, values, strict=True)), **others)


def _with_optional_inputs(function: Function, optional: list[str], /, **given: Any) -> Any:
    """TensorFlow's own function has taken each of them as a list."""
    return function(**given | {name: next(iter(given[name]), None) for name in optional})


def _plain(value: Any) -> Any:
    if isinstance(value, tf.DType):
        return value.name
    return tf.convert_to_tensor(value) if isinstance(value, tf.Variable) else value


def _generated(function: Function) -> Any:
    """Returns the function that TensorFlow wrote, which the runtime's may wrap."""
    return inspect.unwrap(getattr(function, "of_tensorflow", function))


def _twins_of_calls(
    case: Case, build: Build, calls: list[tuple[Function, dict[str, Any]]]
) -> Iterator[Twin]:
    _jax_module(build)
    ops = build.functions._ops.in_framework("jax").values()  # It hands over the shared gradients.
    optional = {op.function_name: op.optional_parameters for op in ops}
    in_jax = vars(build.loader("jax").load_jax_ops(build.name))
    in_tensorflow = vars(build.loader("op").load_ops(build.name))
    for name in dict.fromkeys(function.__name__ for function, _ in calls):
        if name not in in_jax or name not in in_tensorflow:
            continue
        generated = _generated(in_tensorflow[name])
        own = [arguments for function, arguments in calls if _generated(function) is generated]
        for arguments in own[:_MOST_CALLS_OF_AN_OP]:
            names = [each for each in _parameters(in_jax[name]) if each in arguments]
            sample = tf.nest.map_structure(_plain, [arguments[each] for each in names])
            if any(
                isinstance(x, tf.Tensor) and not hasattr(x, "numpy")
                for x in tf.nest.flatten(sample)
            ):
                continue  # It is in a graph of its own, as in tf.data.
            # The arguments that only TensorFlow's function has stay as they were.
            others = {key: value for key, value in arguments.items() if key not in names}
            op = _with_keywords(generated, names, others)
            call = Case(op, sample, None, case.tolerance)
            function = partial(_with_optional_inputs, in_jax[name], optional[name])
            yield Twin(name, call, _with_keywords(function, names, {}))


def twins(case: Case, builds: list[Build]) -> list[Twin]:
    """Returns the function's namesake in the package's module `jax`, or each op that it calls."""
    if namesake := next(filter(None, (_namesake(case, each) for each in builds)), None):
        return [namesake]
    calls = _calls_of_ops(case)
    return [twin for each in builds for twin in _twins_of_calls(case, each, calls)]
