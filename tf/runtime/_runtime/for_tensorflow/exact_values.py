"""Gives a portable op, and its gradient, the exact value of each attribute.

Models cannot store every value, so an op may have one more attribute that repeats those values.
portable/private/exact_values.h has the reasons and the format.
"""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .. import attributes
from ..definitions import Attr, Definition
from . import internals

ATTRIBUTE = "tfop_exact"
_IMMUTABLE = {bool, int, float, str, bytes, type(None)}


def _takes_exact_values(definition: Any) -> bool:
    return bool(definition.attr) and definition.attr[-1].name == ATTRIBUTE


def _parse(text: bytes) -> dict[str, list[bytes]]:
    entries = (entry.split("=") for entry in text.decode().split(";")[:-1])
    return {name: list(map(bytes.fromhex, items.split(",")[:-1])) for name, items in entries}


def of_node(node: tf.Operation) -> dict[str, list[bytes]]:
    return _parse(node.get_attr(ATTRIBUTE)) if _takes_exact_values(node.op_def) else {}


def _as_doubles(items: list[bytes]) -> list[float]:
    return [struct.unpack("<d" if len(each) == 8 else "<f", each)[0] for each in items]


def show_to_gradients(ops: set[str]) -> bool:
    """A gradient reads attributes with get_attr, and must get what the op got."""
    return internals.patch(_GET_ATTR, _get_attr, "tfop_with_doubles", dict.fromkeys(ops))


_GET_ATTR = "python.framework.ops:Operation.get_attr"


def _get_attr(stored: Any, ops: dict[str, None], /, node: tf.Operation, name: str) -> Any:
    value = stored(node, name)
    is_list = isinstance(value, list)
    is_float = isinstance(value[0] if is_list and value else value, float)
    if is_float and node.type in ops and (items := of_node(node).get(name)):
        return _as_doubles(items) if is_list else _as_doubles(items)[0]
    return value


def attrs_of(definition: Definition, node: tf.Operation) -> dict[str, Any]:
    """Returns the value of each attribute of a node in a graph."""
    attrs, exact = {each.name: node.get_attr(each.name) for each in definition.attrs}, of_node(node)
    for each in definition.attrs:
        if each.kind in ("float", "double") and (items := exact.get(each.name)):
            attrs[each.name] = _as_doubles(items) if each.is_list else _as_doubles(items)[0]
    return attrs


def _items_to_repeat(attr: Attr, value: Any) -> Sequence[bytes] | None:
    """Returns None if a model stores the value whole."""
    values = value if attr.is_list else [value]
    if attr.kind == "double":
        return [struct.pack("<d", each) for each in values]
    if attr.kind == "float" and any(0 < abs(each) < 2**-126 for each in values):
        return [struct.pack("<f", each) for each in values]
    if not attr.is_list:
        return None
    if attr.kind == "string" and any(b"\0" in each for each in values):
        return list(values)
    return [bytes([each]) for each in values] if attr.kind == "bool" or not values else None


def converter(definition: Definition) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """The result turns the op's settings into what TensorFlow's own function takes."""
    by_name = {each.name: each for each in definition.attrs}
    defaults = definition.settings()
    takes_text = _takes_exact_values(internals.definition(definition.name))
    # Most calls repeat the very objects of the one before, so that one's result is kept.
    last: tuple[Sequence[Any], Sequence[Any]] = ([object()] * len(defaults), ())

    def convert(given: Sequence[Any]) -> Sequence[Any]:
        nonlocal last
        earlier, values = last
        if not given or all(map(operator.is_, given, earlier)):
            return values
        values, text = [], ""
        for (name, default), value in zip(defaults.items(), given, strict=True):
            if name not in by_name:
                values.append(tf.as_dtype(default if value is None else value))
                continue
            values.append(value := attributes.converted(definition.name, by_name[name], value))
            if (items := _items_to_repeat(by_name[name], value)) is not None:
                text += f"{name}={''.join([each.hex() + ',' for each in items])};"
        values += [text] * takes_text
        if _IMMUTABLE.issuperset(map(type, given)):
            last = given, values
        return values

    return convert
