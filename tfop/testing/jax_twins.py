"""Finds what to run in JAX for a function of TensorFlow's."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

import tensorflow as tf

from tfop.testing.builds import Build
from tfop.testing.case import Case, Function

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
    function = getattr(_jax_module(build), name, None)
    is_exported = getattr(importlib.import_module(build.package), name, None) is case.op
    if callable(function) and is_exported and not case.roles.variables:
        shared = zip(_parameters(function), _parameters(case.op), strict=False)
        if len(_parameters(function)) >= case.argument_count and all(a == b for a, b in shared):
            return Twin(f"{build.package}.jax.{name}", case, function)
    return None


def _calls_of_ops(case: Case) -> list[tuple[Function, dict[str, Any]]]:
    """Runs the function eagerly, and lists each call of an op's function with its arguments.

    A graph would not do, since its nodes hold attributes in another form than Python gave them.
    """
    calls = []

    def watch(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and "_IS_TENSORFLOW_PLUGIN" in frame.f_globals:
            calls.append((frame.f_globals.get(frame.f_code.co_name), dict(frame.f_locals)))

    profiler, were_eager = sys.getprofile(), tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    sys.setprofile(watch)
    try:
        case.run()
    finally:
        sys.setprofile(profiler)
        tf.config.run_functions_eagerly(were_eager)
    return [(function, arguments) for function, arguments in calls if function]


def _with_keywords(function: Function, names: list[str], others: dict[str, Any]) -> Function:
    return lambda *values: function(**dict(zip(names, values, strict=True)), **others)


def _plain(value: Any) -> Any:
    if isinstance(value, tf.DType):
        return value.name
    return tf.convert_to_tensor(value) if isinstance(value, tf.Variable) else value


def _twins_of_calls(
    case: Case, build: Build, calls: list[tuple[Function, dict[str, Any]]]
) -> Iterator[Twin]:
    _jax_module(build)
    in_jax = vars(build.loader("jax").load_jax_ops(build.name))
    in_tensorflow = vars(build.loader("op").load_ops(build.name))
    for name in dict.fromkeys(function.__name__ for function, _ in calls):
        if name not in in_jax or name not in in_tensorflow:
            continue
        generated = inspect.unwrap(in_tensorflow[name])
        own = [arguments for function, arguments in calls if inspect.unwrap(function) is generated]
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
            yield Twin(name, call, _with_keywords(in_jax[name], names, {}))


def twins(case: Case, builds: list[Build]) -> list[Twin]:
    """Returns the function's namesake in the package's module `jax`, or each op that it calls."""
    if namesake := next(filter(None, (_namesake(case, each) for each in builds)), None):
        return [namesake]
    calls = _calls_of_ops(case)
    return [twin for each in builds for twin in _twins_of_calls(case, each, calls)]
