"""Which dtype an op's floats get under mixed precision, in Keras and in PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .definitions import Argument, Definition

NARROW = ("float16", "bfloat16")
_FLOATS = (*NARROW, "float32")


def dtype_of(value: Any) -> str | None:
    dtype = getattr(value, "dtype", None)
    return None if dtype is None else str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def _dtype_under(definition: Definition, argument: Argument, compute_dtype: str) -> str | None:
    allowed = next((x.allowed for x in definition.type_attrs if x.name == argument.type_attr), ())
    return next((x for x in (compute_dtype, "float32") if x in (*allowed, argument.dtype)), None)


def cast_inputs(
    definition: Definition,
    given: dict[str, Any],
    compute_dtype: str,
    cast: Callable[[Any, str], Any],
) -> dict[str, Any]:
    """Returns the inputs that change. A variable keeps its dtype, and so do those that share it."""
    count, changed = definition.updated_inputs, {}
    kept = {x.type_attr: dtype_of(given[x.name]) for x in definition.inputs[:count] if x.type_attr}
    for each in definition.inputs[count:]:
        wanted = kept.get(each.type_attr) or _dtype_under(definition, each, compute_dtype)
        items = each.items_of(given[each.name])
        if wanted and any(dtype_of(x) in _FLOATS and dtype_of(x) != wanted for x in items):
            items = [cast(x, wanted) if dtype_of(x) in _FLOATS else x for x in items]
            changed[each.name] = items if each.is_list else items[0]
    return changed
