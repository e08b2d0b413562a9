"""Lists the calls of ops that a function makes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple

import tensorflow as tf

from tfop.testing.case import to_arrays
from tfop.testing.compare import Array


class PortableCall(NamedTuple):
    """`run` takes the inputs, each optional one as a list, and then the rest of `arguments`."""

    definition: Any
    run: Callable[..., Any]
    arguments: tuple[Any, ...]

    def tensors(self) -> list[tuple[Any, Array]]:
        """Gives the argument and the value of each input tensor."""
        given = zip(self.definition.inputs, self.arguments, strict=False)
        pairs = [(x, item) for x, value in given for item in (value if x.length_attr else [value])]
        dtypes = {x.type_attr: item.dtype for x, item in pairs if tf.is_tensor(item)}
        found = [
            tf.convert_to_tensor(item, x.dtype or dtypes.get(x.type_attr)) for x, item in pairs
        ]
        return [(x, array) for (x, _), array in zip(pairs, to_arrays(found), strict=True)]

    def with_inputs(self, *tensors: Any) -> list[Any]:
        """Returns `arguments`, with those in the places of its input tensors."""
        rest, given = iter(tensors), zip(self.definition.inputs, self.arguments, strict=False)
        inputs = [
            [next(rest) for _ in value] if x.length_attr else next(rest) for x, value in given
        ]
        return [*inputs, *self.arguments[len(inputs) :]]

    def run_on(self, tensors: Sequence[Any]) -> Any:
        return self.run(*self.with_inputs(*map(tf.convert_to_tensor, tensors)))


def watched(action: Callable[[], object], look: Callable[[FrameType], None]) -> None:
    """Runs the action eagerly, and shows `look` each call of a Python function as it starts.

    A graph would not do, since its nodes hold attributes in another form than Python gave them.
    """
    profiler, were_eager = sys.getprofile(), tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    sys.setprofile(lambda frame, event, _: look(frame) if event == "call" else None)
    try:
        action()
    finally:
        sys.setprofile(profiler)
        tf.config.run_functions_eagerly(were_eager)


def portable_calls(action: Callable[[], object]) -> list[PortableCall]:
    calls = []

    def look(frame: FrameType) -> None:
        is_of_runtime = frame.f_globals.get("__name__", "").endswith("for_tensorflow.portable_ops")
        if is_of_runtime and frame.f_code.co_name == "run" and tf.executing_eagerly():
            names = frame.f_locals
            calls.append(PortableCall(names["definition"], names["run"], names["args"]))

    watched(action, look)
    return calls
