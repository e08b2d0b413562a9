"""Gives a portable op, and its gradient, the exact value of each attribute.

Models cannot store every value, so an op may have one more attribute that repeats those values.
portable/private/exact_values.h has the reasons and the format.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import re
import struct
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

from .. import attributes, queries
from . import internals

ATTRIBUTE = "tfop_exact"


def _takes_exact_values(definition: Any) -> bool:
    return bool(definition.attr) and definition.attr[-1].name == ATTRIBUTE


def _parse(text: bytes) -> dict[str, list[bytes]]:
    entries = (entry.split("=") for entry in text.decode().split(";")[:-1])
    return {name: list(map(bytes.fromhex, items.split(",")[:-1])) for name, items in entries}


def of_node(node: tf.Operation) -> dict[str, list[bytes]]:
    return _parse(node.get_attr(ATTRIBUTE)) if _takes_exact_values(node.op_def) else {}


def _as_doubles(items: list[bytes]) -> list[float]:
    return [struct.unpack("<d" if len(each) == 8 else "<f", each)[0] for each in items]


def doubles_of(library: Path, op: str) -> dict[str, list[float]]:
    """Returns the op's attributes that are doubles, with the items of their defaults."""
    if not _takes_exact_values(internals.definition(op)):
        return {}
    text = queries.ask(ctypes.CDLL(str(library)).portable_exact_defaults, op).data()
    return {name: _as_doubles(items) for name, items in _parse(text).items()}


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


def _items_to_repeat(kind: str, values: Sequence[Any]) -> Sequence[bytes] | None:
    """Returns None if a model stores these values whole."""
    if kind == "double":
        return [struct.pack("<d", each) for each in values]
    if kind == "float" and any(0 < abs(each) < 2**-126 for each in values):
        return [struct.pack("<f", each) for each in values]
    if kind == "string" and any(b"\0" in each for each in values):
        return values
    return [bytes([each]) for each in values] if kind == "bool" or not values else None


class _Parameter(NamedTuple):
    attribute: str
    name: str
    position: int
    default: Any
    kind: str
    is_list: bool
    convert: Callable[[Any], Any]


def _parameters(
    signature: inspect.Signature, op: str, doubles: Collection[str]
) -> list[_Parameter]:
    """Lists the parameters whose values need converting."""
    found = []
    for attr in internals.definition(op).attr:
        name, is_list = attributes.python_name(attr.name), "list" in attr.type
        kind = "double" if attr.name in doubles else attr.type.removeprefix("list(").strip(")")
        if name in signature.parameters and name != ATTRIBUTE and kind in attributes.KINDS:
            position = list(signature.parameters).index(name)
            default = signature.parameters[name].default
            convert = attributes.conversion(kind, is_list)
            found.append(_Parameter(attr.name, name, position, default, kind, is_list, convert))
    return found


def converting_attributes(
    function: Callable[..., Any], op: str, doubles: Collection[str]
) -> Callable[..., Any]:
    """The result also fills in the attribute of exact values, and has no parameter for that."""
    signature = inspect.signature(function)
    # Python unpacks a plain tuple faster than a named one.
    parameters: list[Any] = [tuple(each) for each in _parameters(signature, op, doubles)]
    if not parameters:
        return function
    names = list(signature.parameters)
    place_of_text = names.index(ATTRIBUTE) if ATTRIBUTE in names else None

    @functools.wraps(function)
    def converting(*given: Any, **kwargs: Any) -> Any:
        args, text = list(given), ""
        for attribute, name, position, default, kind, is_list, convert in parameters:
            value: Any = args[position] if position < len(args) else kwargs.get(name)
            if value is None and (value := default) is inspect.Parameter.empty:
                continue
            try:
                value = convert(value)
            except attributes.ERRORS:
                raise TypeError(attributes.refusal(op, name, kind, is_list, value)) from None
            if position < len(args):
                args[position] = value
            else:
                kwargs[name] = value
            # An eager call loses only doubles.
            if kind == "double" or ((is_list or kind == "float") and not tf.executing_eagerly()):
                items = _items_to_repeat(kind, value if is_list else [value])
                if items is not None:
                    text += f"{attribute}={''.join([each.hex() + ',' for each in items])};"
        if place_of_text is None:
            return function(*args, **kwargs)
        if len(args) > place_of_text:
            return function(*args[:place_of_text], text, *args[place_of_text:], **kwargs)
        return function(*args, **kwargs, tfop_exact=text)

    shown = [each for each in signature.parameters.values() if each.name != ATTRIBUTE]
    vars(converting)["__signature__"] = inspect.Signature(shown)
    converting.__doc__ = re.sub(rf" *{ATTRIBUTE}:.*\n", "", function.__doc__ or "")
    return converting
