"""Converts the value that a caller gives an attribute, in the same way for every framework.

A framework may take nearly any value, and misread some: 2.7 for an integer, or a NumPy array of
strings. And a gradient must see the float that the op got, not the value that was passed.
"""

from __future__ import annotations

import ctypes
import keyword
from collections.abc import Callable
from typing import Any

# A conversion raises one of these for a value that it cannot take.
ERRORS = (TypeError, ValueError, OverflowError)


def _as_bool(value: Any) -> bool:
    if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":
        raise TypeError
    return bool(value)


def _is_complex(value: Any) -> bool:
    return "complex" in str(getattr(value, "dtype", ""))


def _as_double(value: Any) -> float:
    if type(value) is not float and (isinstance(value, str | bytes) or _is_complex(value)):
        raise TypeError
    return float(value)


def _as_float(value: Any) -> float:
    return ctypes.c_float(_as_double(value)).value


def _as_int(value: Any) -> int:
    if (whole := int(value)) != value or not -(2**63) <= whole < 2**63:
        raise TypeError
    return whole


def _as_string(value: Any) -> bytes:
    if not isinstance(value, str | bytes):
        raise TypeError
    return value.encode() if isinstance(value, str) else bytes(value)


KINDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "bool": (_as_bool, "a bool"),
    "double": (_as_double, "a number"),
    "float": (_as_float, "a number"),
    "int": (_as_int, "an integer of 64 bits"),
    "string": (_as_string, "a string"),
}


def conversion(kind: str, is_list: bool) -> Callable[[Any], Any]:
    """Returns the function that converts a value."""
    convert, _ = KINDS[kind]

    def convert_list(values: Any) -> list[Any]:
        if isinstance(values, str | bytes):
            raise TypeError
        return list(map(convert, values))

    return convert_list if is_list else convert


def refusal(op: str, name: str, kind: str, is_list: bool, value: Any) -> str:
    """Returns the message for a value that the conversion does not take."""
    _, wanted = KINDS[kind]
    if is_list:
        wanted = f"a list, each item {wanted}"
    return f"{op}: {name} must be {wanted}, but is {value!r}."


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name
