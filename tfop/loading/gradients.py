"""Gradients for ops whose names in TensorFlow change from one load to the next."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

_Gradient = TypeVar("_Gradient", bound=Callable[..., Any])


def _registry() -> Any:
    from tensorflow.python.framework import ops

    return ops._gradient_registry


def _set(name: str, function: Callable[..., Any]) -> None:
    _registry()._registry.pop(name, None)
    _registry().register(function, name)


def register(names: dict[str, str], op: str) -> Callable[[_Gradient], _Gradient]:
    """Like tf.RegisterGradient, but it may run again, as a notebook's cell does."""
    if not isinstance(op, str) or op not in names:
        example = f'@ops.register_gradient("{next(iter(names))}")'
        raise ValueError(f"Name one of the ops {', '.join(names)}, as in {example}.")

    def decorate(function: _Gradient) -> _Gradient:
        _set(names[op], function)
        return function

    return decorate


def _gradient_of(earlier: str, op: Any, *gradients: Any) -> Any:
    try:
        function = _registry().lookup(earlier)
    except LookupError:
        raise LookupError(f"No gradient defined for operation {earlier!r}.") from None
    return function(op, *gradients) if function else [None] * len(op.inputs)


def inherit(name: str, earlier: str) -> None:
    """It looks when it is needed, as tf.RegisterGradient may give the earlier op one later."""
    _set(name, partial(_gradient_of, earlier))
