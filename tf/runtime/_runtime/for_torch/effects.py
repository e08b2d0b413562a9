"""Ops that are stateful or update variables, and so must run once for each call."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

import torch

from .. import gradients, keras_scopes
from ..definitions import Definition
from ..results import with_new_values
from . import internals

if TYPE_CHECKING:
    from .ops import Op

# These repeat or drop calls. Each key is the module that does so.
_CHECKPOINT = {"torch.utils.checkpoint": "torch.utils.checkpoint"}
_BRANCHES = {
    f"torch._higher_order_ops.{name}": f"PyTorch's {name}"
    for name in ("associative_scan", "cond", "map", "scan", "while_loop")
}
_PLACES = _CHECKPOINT | _BRANCHES
_updating = threading.RLock()


def _changes_something(definition: Definition) -> bool:
    if definition.variables or not definition.has_state:
        return True
    return any(each.changes_state for each in definition.inputs)


def refuse_where_order_is_lost(definition: Definition) -> None:
    place, advice = None, "Call it outside that."
    if internals.is_transformed() and "Vmap" in internals.transforms():
        place, advice = "torch.vmap", "Call it in a loop."
    elif torch.jit.is_tracing():
        place, advice = "torch.jit.trace", "Use torch.compile."
    elif module := internals.caller_among(_PLACES if _changes_something(definition) else _BRANCHES):
        place = _PLACES[module]
    if place:
        raise NotImplementedError(
            f"{definition.declared_name} cannot run under {place}, because the order and the "
            f"number of its calls matter. {advice}"
        )


def must_only_give_shapes(definition: Definition) -> bool:
    """To learn the shapes of a layer's outputs, Keras calls it with made-up data."""
    return bool(keras_scopes.current("symbolic")) and _changes_something(definition)


def _may_overlap(a: Any, b: Any) -> bool:
    def span(x: Any) -> tuple[int, int]:
        last = sum((size - 1) * step for size, step in zip(x.shape, x.stride(), strict=True))
        start = x.storage_offset()
        return start * x.element_size(), (start + last + 1) * x.element_size()

    if not (internals.are_one_block(a, b) and a.numel() and b.numel()):
        return False
    (a_start, a_end), (b_start, b_end) = span(a), span(b)
    return bool(a_start < b_end and b_start < a_end)


class Update:
    """An op that updates variables. Its twin takes their values, and gives the new ones."""

    def __init__(self, definition: Definition, twin: Op) -> None:
        self.definition, self._twin, self._count = definition, twin, len(definition.variables)

    def set_gradient(self, gradient: gradients.Gradient, of: Definition | None = None) -> None:
        def of_twin(op: gradients.Call, *given: Any) -> Any:
            return gradient(op._replace(outputs=op.outputs[: -self._count]), *given[: -self._count])

        self._twin.set_gradient(of_twin, of)

    def run(self, *args: Any) -> Any:
        name, variables = self.definition.declared_name, args[: self._count]
        refuse_where_order_is_lost(self.definition)
        for at, (each, x) in enumerate(zip(self.definition.variables, variables, strict=True)):
            if not (torch.is_tensor(x) and internals.is_leaf(x)):
                raise TypeError(
                    f"{name} updates {each.name} in place, so that must be a parameter, a buffer "
                    "or another tensor that autograd has not computed."
                )
            if any(_may_overlap(x, other) for other in variables[:at]):
                raise ValueError(
                    f"{name}: {each.name} shares memory with an earlier variable. Pass another."
                )
        outputs = [y.name for y in self.definition.outputs]
        with _updating:
            # A gradient must find the old values.
            values = [x.clone() if outputs and torch.is_grad_enabled() else x for x in variables]
            found = self._twin.run(*values, *args[self._count :])
            result, new = with_new_values(name, outputs, self._count, found)
            if must_only_give_shapes(self.definition):
                return result
            for variable, value in zip(variables, new, strict=True):
                variable.detach().copy_(value.detach())
        return result
