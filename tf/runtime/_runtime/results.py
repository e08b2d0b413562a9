"""The named tuples in which several outputs come back."""

from __future__ import annotations

import functools
from collections import namedtuple
from collections.abc import Iterable
from typing import Any

from .attributes import python_name


@functools.cache
def result_class(op: str, outputs: tuple[str, ...]) -> Any:
    """Unlike TensorFlow's own, its values can be unpickled in a process that has loaded no op."""
    name = python_name(op.replace(">", "_"))
    fields = namedtuple(name, map(python_name, outputs))  # type: ignore[misc]

    def reduce(values: Any) -> Any:
        return _result, (op, outputs, tuple(values))

    return type(name, (fields,), {"__slots__": (), "__reduce__": reduce})


def _result(op: str, outputs: tuple[str, ...], values: Iterable[Any]) -> Any:
    return result_class(op, outputs)._make(values)
