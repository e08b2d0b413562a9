"""The named tuples in which several outputs come back."""

from __future__ import annotations

import functools
from collections import namedtuple
from collections.abc import Iterable, Mapping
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


def packed(op: str, outputs: Mapping[str, Any]) -> Any:
    """Returns the outputs as the op's function gives them."""
    if len(outputs) > 1:
        return _result(op, tuple(outputs), outputs.values())
    return next(iter(outputs.values()), None)


def with_new_values(op: str, outputs: list[str], variables: int, result: Any) -> Any:
    """Splits the result of the op on its variables' values. Gives the op's own, and those."""
    values = list(result) if len(outputs) + variables > 1 else [result]
    return packed(op, dict(zip(outputs, values, strict=False))), values[len(outputs) :]


def _result(op: str, outputs: tuple[str, ...], values: Iterable[Any]) -> Any:
    return result_class(op, outputs)._make(values)
