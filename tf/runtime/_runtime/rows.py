"""Turns the calls for many rows into one call, where the op's declaration allows that.

A transformation such as vmap adds an axis in front of some inputs. That axis is merged into the
op's own batch. But many ops also take a single row, as a vector, and then the axis is the batch.
The shape rule tells the two apart, and has the last word on each plan.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from .definitions import Argument, Shape

_Shapes = Sequence[Sequence[int | None]]


class Arrays(Protocol):
    """The functions of one framework. A size is a number, or what the framework has for one."""

    def known_shape(self, array: Any) -> Shape: ...
    def sizes(self, array: Any) -> list[Any]: ...
    def reshape(self, array: Any, sizes: list[Any]) -> Any: ...
    def broadcast_to(self, array: Any, sizes: list[Any]) -> Any: ...


class LikeNumpy:
    """Those of a framework whose arrays know their rank, and have symbols for open sizes."""

    def __init__(self, module: Any) -> None:
        self.reshape, self.broadcast_to = module.reshape, module.broadcast_to

    def sizes(self, array: Any) -> list[Any]:
        return list(array.shape)

    def known_shape(self, array: Any) -> Shape:
        return [size if isinstance(size, int) else None for size in array.shape]


class Plan(enum.Enum):
    BROADCAST = "The inputs that have the axis keep it, and the op broadcasts the others."
    STACK = "Each batched input gets the axis."
    MERGE = "Each batched input gets the axis, which then joins its first."


class Node(NamedTuple):
    """An op with its attributes. It has an argument for each tensor."""

    is_elementwise: bool
    inputs: list[Argument]
    outputs: list[Argument]
    rule: Callable[[Sequence[Shape]], list[Shape]]


def _may_equal(a: Shape, b: Shape) -> bool:
    if a is None or b is None or len(a) != len(b):
        return False
    return all(x is None or y is None or x == y for x, y in zip(a, b, strict=True))


def _stacked(shape: Any, size: Any, rank: int) -> list[Any]:
    return [size, *[1] * (rank - len(shape)), *shape]


def _merged(shape: Any, size: Any) -> list[Any]:
    return [None if shape[0] is None else size * shape[0], *shape[1:]]


def _rank_to_pad_to(node: Node, shapes: _Shapes) -> int:
    return max(map(len, shapes)) if node.is_elementwise else 0


def plan_for(node: Node, shapes: _Shapes, is_mapped: Sequence[bool], size: int) -> Plan | None:
    """`shapes` has those of one call. `size` is that of the axis, or stands in for it."""
    results = node.rule(shapes)
    is_batched = [each.is_batched for each in node.inputs]
    if None in results or any(map(bool.__gt__, is_mapped, is_batched)):
        return None

    def holds(change: Callable[[Any], Any], chosen: Sequence[bool]) -> bool:
        given = [change(x) if yes else x for x, yes in zip(shapes, chosen, strict=True)]
        pairs = zip(results, node.outputs, strict=True)
        wanted = [y if each.is_summed else change(y) for y, each in pairs]
        try:
            return all(map(_may_equal, node.rule(given), wanted))
        except ValueError:
            return False

    def stack(shape: Any) -> list[Any]:
        return _stacked(shape, size, _rank_to_pad_to(node, shapes))

    if node.is_elementwise and holds(stack, is_mapped):
        return Plan.BROADCAST
    batches = [shape for shape, yes in zip(shapes, is_batched, strict=True) if yes]
    if (node.is_elementwise or max(map(len, batches)) <= 1) and holds(stack, is_batched):
        return Plan.STACK
    batches += [y or () for y, each in zip(results, node.outputs, strict=True) if each.is_batched]
    if node.is_elementwise or not all(batches) or len({x[0] for x in batches} - {None}) > 1:
        return None
    return Plan.MERGE if holds(lambda shape: _merged(shape, size), is_batched) else None


def in_one_call(
    node: Node,
    call: Callable[..., Sequence[Any]],
    inputs: Sequence[Any],
    is_mapped: Sequence[bool],
    arrays: Arrays,
) -> list[Any] | None:
    """Returns each output with the axis in front, or None if each row needs a call of its own."""
    known: list[Any] = list(map(arrays.known_shape, inputs))
    if None in known or not all(each.is_batched for each in node.outputs):
        return None
    first = is_mapped.index(True)
    shapes = [shape[mapped:] for shape, mapped in zip(known, is_mapped, strict=True)]
    if (plan := plan_for(node, shapes, is_mapped, known[first][0] or 2)) is None:
        return None

    size, rank = arrays.sizes(inputs[first])[0], _rank_to_pad_to(node, shapes)
    given, rows = list(inputs), None
    for at, (x, mapped) in enumerate(zip(inputs, is_mapped, strict=True)):
        if mapped or (node.inputs[at].is_batched and plan is not Plan.BROADCAST):
            sizes = arrays.sizes(x)[mapped:]
            if not mapped:
                x = arrays.broadcast_to(x, [size, *sizes])
            if plan is Plan.MERGE:
                x, rows = arrays.reshape(x, _merged(sizes, size)), sizes[0]
            elif len(sizes) < rank:
                x = arrays.reshape(x, _stacked(sizes, size, rank))
            given[at] = x
    if plan is not Plan.MERGE:
        return list(call(*given))
    return [arrays.reshape(y, [size, rows, *arrays.sizes(y)[1:]]) for y in call(*given)]
