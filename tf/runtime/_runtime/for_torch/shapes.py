"""Applies an op's shape rule to sizes that torch.compile and torch.export keep open."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..definitions import Argument, Shape
from ..queries import Answer

# portable/private/formulas.h has these numbers, and the signs below.
_FIRST_SYMBOL = -0x5A5A5A5A00000000
_FIRST_STEP = _FIRST_SYMBOL + 2**16


def _quotient(a: Any, b: Any) -> Any:
    """C++ rounds towards zero."""
    return a // b if bool(a >= 0) == bool(b > 0) else -(-a // b)


_STEPS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<": torch.sym_min,
    ">": torch.sym_max,
    "^": lambda a, b: (a + b - 1) // b if b > 0 else -(-a // b),
    "b": lambda a, b: torch.broadcast_shapes([a], [b])[0],
}


def _with_symbols(
    ask: Callable[[Sequence[Shape]], Answer], given: Sequence[Any], outputs: int
) -> list[Any]:
    symbols: list[Any] = []

    def number_for(size: Any) -> int:
        if isinstance(size, int):
            return size
        symbols.append(size)
        return _FIRST_SYMBOL + len(symbols) - 1

    answer = ask([list(map(number_for, shape)) for shape in given])
    shapes = [answer.shape() for _ in range(outputs)]
    steps = answer.several(lambda: (answer.number(), chr(answer.number()), answer.number()))
    found = dict(enumerate(symbols, _FIRST_SYMBOL))

    def size_for(number: int | None) -> Any:
        """It takes only the steps that an output needs, as each may add a guard."""
        if number is None or not _FIRST_SYMBOL <= number < _FIRST_STEP + len(steps):
            return number
        if number not in found:
            a, sign, b = steps[number - _FIRST_STEP]
            found[number] = _STEPS[sign](size_for(a), size_for(b))
        return found[number]

    return [shape and list(map(size_for, shape)) for shape in shapes]


def of_outputs(
    op: str,
    outputs: list[Argument],
    ask: Callable[[Sequence[Shape]], Answer],
    given: Sequence[Any],
    lacks_values: bool,
) -> list[Any]:
    """`lacks_values` says that a tensor decides a shape, whose values a trace does not know."""

    def is_open(output: Argument, shape: Any) -> bool:
        may_wait = output.is_dynamic or lacks_values
        return shape is None or (not may_wait and any(size is None for size in shape))

    shapes = _with_symbols(ask, given, len(outputs))
    if any(map(is_open, outputs, shapes)):  # The rule needs numbers, so the trace is for these.
        shapes = _with_symbols(ask, [list(map(int, shape)) for shape in given], len(outputs))
    for output, shape in zip(outputs, shapes, strict=True):
        if shape is None:
            raise NotImplementedError(
                f"{op} cannot be traced by PyTorch, because its shape rule leaves the rank of "
                f"{output.name} unknown. Give the rule that rank, or call the op outside the trace."
            )
    return shapes
