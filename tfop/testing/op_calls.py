"""Lists the calls of ops that a function makes."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import tensorflow as tf


class PortableCall(NamedTuple):
    """`run` takes the inputs, each optional one as a list, and then the rest of `arguments`."""

    definition: Any
    run: Callable[..., Any]
    arguments: tuple[Any, ...]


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
