"""Gradients for ops whose names in TensorFlow change from one load to the next."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

_Gradient = TypeVar("_Gradient", bound=Callable[..., Any])

# This maps an op's own name to the sources and the name of each version, with the one in use last.
# A version comes into use when it is loaded, even to undo an edit, and when it gets a gradient.
_versions: dict[str, list[tuple[set[str], str]]] = {}


def _registry() -> Any:
    from tensorflow.python.framework import ops

    return ops._gradient_registry


def _set(name: str, function: Callable[..., Any]) -> None:
    _registry()._registry.pop(name, None)
    _registry().register(function, name)


def register(names: dict[str, str], op: str) -> Callable[[_Gradient], _Gradient]:
    """Acts as tf.RegisterGradient does, but may run again, as a notebook's cell does."""
    if not isinstance(op, str) or op not in names:
        example = f'@ops.register_gradient("{next(iter(names))}")'
        raise ValueError(f"Name one of the ops {', '.join(names)}, as in {example}.")

    def decorate(function: _Gradient) -> _Gradient:
        _set(names[op], function)
        _versions[op].sort(key=lambda version: version[1] == names[op])
        return function

    return decorate


def _gradient_of(earlier: str, op: Any, *gradients: Any) -> Any:
    try:
        function = _registry().lookup(earlier)
    except LookupError:
        raise LookupError(f"No gradient defined for operation {earlier!r}.") from None
    return function(op, *gradients) if function else [None] * len(op.inputs)


def note_load(names: dict[str, str], origins: set[str]) -> None:
    """A new version of an op inherits from the one in use that came from the same sources.

    It looks when it is needed, as tf.RegisterGradient may give the earlier op one later.
    """
    for op, name in names.items():
        versions = _versions.setdefault(op, [])
        earlier = [known for sources, known in versions if sources & origins]
        if earlier and all(known != name for _, known in versions):
            _set(name, partial(_gradient_of, earlier[-1]))
        versions.append((origins, name))
