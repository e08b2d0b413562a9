"""Converts the value that a caller gives an attribute, in the same way for every framework.

A framework may take nearly any value, and misread some: 2.7 for an integer, or a NumPy array of
strings. And a gradient must see the float that the op got, not the value that was passed.
"""

from __future__ import annotations

import ctypes
import keyword
from collections.abc import Callable
from typing import Any

from .definitions import REQUIRED, Attr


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


def _as_size(value: Any) -> int:
    return -1 if value is None else _as_int(value)


def _as_dtype(value: Any) -> bytes:
    if isinstance(value, str | bytes):
        return _as_string(value)
    if value is None:
        raise TypeError
    if type(value).__module__ == "torch":
        return str(value).removeprefix("torch.").encode()
    import numpy  # Each framework has it, and the build imports this module with none.

    return str(getattr(value, "name", None) or numpy.dtype(value).name).encode()


KINDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "bool": (_as_bool, "a bool"),
    "double": (_as_double, "a number"),
    "dtype": (_as_dtype, "a dtype"),
    "float": (_as_float, "a number"),
    "int": (_as_int, "an integer of 64 bits"),
    "size": (_as_size, "a size or None"),
    "string": (_as_string, "a string"),
}


def converted(op: str, attr: Attr, value: Any) -> Any:
    """None stands for the default. A list becomes a tuple, so that it can be a part of a key."""
    if value is None and attr.default is not REQUIRED:
        return attr.default
    convert, wanted = KINDS[attr.kind]
    try:
        if not attr.is_list:
            return convert(value)
        if not isinstance(value, str | bytes):
            return tuple(map(convert, value))
    except (TypeError, ValueError, OverflowError):
        pass
    wanted = f"a list, each item {wanted}" if attr.is_list else wanted
    message = f"{op}: {attr.name} must be {wanted}, but is {value!r}."
    if "Tracer" in type(value).__name__:
        message += " An attribute cannot be traced, so make it a static argument."
    raise TypeError(message)


def readable(kind: str, item: Any) -> Any:
    """Returns what a person would write for one converted item."""
    if kind == "float":
        shorter = (float(f"{item:.{digits}g}") for digits in range(1, 10))
        return next((each for each in shorter if _as_float(each) == item), item)
    if isinstance(item, bytes) and item.isascii():
        return item.decode()
    return None if kind == "size" and item < 0 else item


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name
