"""What each op of a library takes and gives, as portable/jax/library.cc writes it."""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .. import attributes, queries

REQUIRED = inspect.Parameter.empty
_KINDS = {1: "bool", 2: "int", 3: "float", 4: "string", 5: "double"}


class Argument(NamedTuple):
    name: str
    dtype: str  # It is empty if a type attribute gives the dtype.
    type_attr: str
    length_attr: str  # Only a list has one.
    is_dynamic: bool
    decides_shape: bool


class Attr(NamedTuple):
    name: str
    kind: str
    is_list: bool
    default: Any
    convert: Callable[[Any], Any]


class TypeAttr(NamedTuple):
    name: str
    default: str
    allowed: dict[str, int]  # This gives the library's number for each dtype.


class Definition(NamedTuple):
    name: str
    is_stateful: bool
    inputs: list[Argument]
    outputs: list[Argument]
    attrs: list[Attr]
    type_attrs: list[TypeAttr]


def definitions_in(library: ctypes.CDLL) -> list[Definition]:
    read = queries.ask(library.portable_jax_definitions)

    def argument() -> Argument:
        texts = read.text(), read.text(), read.text(), read.text()
        return Argument(*texts, is_dynamic=read.flag(), decides_shape=read.flag())

    def attr() -> Attr:
        name, kind = read.text(), _KINDS[read.number()]
        is_list, is_required = read.flag(), read.flag()
        values = tuple(read.several(partial(read.value, kind)))
        default = REQUIRED if is_required else values if is_list else values[0]
        return Attr(name, kind, is_list, default, attributes.conversion(kind, is_list))

    def type_attr() -> TypeAttr:
        name, default = read.text(), read.text()
        return TypeAttr(name, default, dict(read.several(lambda: (read.text(), read.number()))))

    def definition() -> Definition:
        return Definition(
            name=read.text(),
            is_stateful=read.flag(),
            inputs=read.several(argument),
            outputs=read.several(argument),
            attrs=read.several(attr),
            type_attrs=read.several(type_attr),
        )

    return read.several(definition)
