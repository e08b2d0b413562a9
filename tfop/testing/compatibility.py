"""Which changes to an op's definition break the graphs that were stored before them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import text_format

OpDef = Any


def _shown(value: Any) -> str:
    return str(text_format.MessageToString(value, as_one_line=True))


def _allowed(attr: Any) -> set[str] | None:
    """None allows everything."""
    values = attr.allowed_values.list
    names = {tf.as_dtype(each).name for each in values.type} | {repr(s.decode()) for s in values.s}
    return names if attr.HasField("allowed_values") else None


def _changed_attr(old: Any, new: Any) -> Iterator[str]:
    if old.type != new.type:
        yield f"was {old.type}, and is {new.type}"
        return
    # Saving strips an attribute that has its default.
    if old.HasField("default_value") and old.default_value != new.default_value:
        now = _shown(new.default_value) or "none"
        yield f"had the default {_shown(old.default_value)}, and has {now}"
    before, after = _allowed(old), _allowed(new)
    if after is not None and (before is None or before - after):
        yield f"no longer allows {', '.join(sorted(before - after)) if before else 'every value'}"
    unlimited = 0 if old.type.startswith("list") else float("-inf")
    if new.has_minimum and new.minimum > (old.minimum if old.has_minimum else unlimited):
        yield f"has a higher minimum, {new.minimum}"


def _signature(arguments: Any, defaults: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yields the name and type of each tensor, where new attributes have their `defaults`."""
    for argument in arguments:
        if argument.type_list_attr in defaults:
            types = [tf.as_dtype(each).name for each in defaults[argument.type_list_attr].list.type]
        elif argument.type_attr in defaults:
            types = [tf.as_dtype(defaults[argument.type_attr].type).name]
        else:
            types = [
                argument.type_list_attr or argument.type_attr or tf.as_dtype(argument.type).name
            ]
        if argument.number_attr in defaults:
            types *= defaults[argument.number_attr].i
        elif argument.number_attr:
            types = [f"{argument.number_attr} * {types[0]}"]
        yield from ((argument.name, f"Ref({each})" if argument.is_ref else each) for each in types)


def _changed_op(old: OpDef, new: OpDef) -> Iterator[str]:
    attrs = {attr.name: attr for attr in new.attr}
    for attr in old.attr:
        changes = _changed_attr(attr, attrs.pop(attr.name)) if attr.name in attrs else ["is gone"]
        yield from (f"the attribute {attr.name} {change}" for change in changes)
    if bare := [name for name, attr in attrs.items() if not attr.HasField("default_value")]:
        yield from (f"the new attribute {name} has no default" for name in bare)
        return
    defaults = {name: attr.default_value for name, attr in attrs.items()}

    # A stored function refers to inputs by position, but to outputs by name.
    for kind, form in (("input", "{1}"), ("output", "{0}: {1}")):
        before, after = (
            ", ".join(form.format(*each) for each in _signature(getattr(op, f"{kind}_arg"), known))
            for op, known in ((old, {}), (new, defaults))
        )
        if before != after:
            yield f"the {kind}s were ({before}), and are ({after})"


def breaking_changes(old: list[OpDef], new: list[OpDef]) -> list[str]:
    current = {op.name: op for op in new}
    return [
        f"{op.name}: {change}."
        for op in old
        for change in (
            _changed_op(op, current[op.name])
            if op.name in current
            else ["the op is gone, or has another name"]
        )
    ]
