"""All that the runtime uses of PyTorch's private Python API."""

from __future__ import annotations

import sys
from collections.abc import Container
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import imports

_LOWERING = "torch._inductor.lowering"

try:
    below_autograd = torch._C._AutoDispatchBelowAutograd
    is_transformed = torch._C._are_functorch_transforms_active
    _any_requires_grad = torch._C._any_requires_grad
    _transforms = torch._C._functorch.get_interpreter_stack
    _register_effect = torch.library.Library._register_effectful_op
    _tracing_context = torch._guards.TracingContext.try_get
    forward_ad._current_level  # noqa: B018
except AttributeError as error:
    raise ImportError(
        f"This build of {__name__.partition('.python.ops.')[0]} does not know PyTorch "
        f"{torch.__version__} ({error}). Install an earlier one, or build with a newer tfop."
    ) from None


def is_differentiated(*inputs: Any) -> bool:
    """Says whether autograd or torch.func must see a call with these tensors, or lists of them."""
    return bool(
        (_any_requires_grad(*inputs) and torch.is_grad_enabled())
        or forward_ad._current_level >= 0
        or is_transformed()
    )


def is_tracing() -> bool:
    return _tracing_context() is not None


def are_one_block(a: Any, b: Any) -> bool:
    return bool(a.untyped_storage()._cdata == b.untyped_storage()._cdata)


def caller_among(modules: Container[str]) -> str | None:
    """Names the nearest of PyTorch's modules on the stack. A backward pass starts afresh."""
    frame: Any = sys._getframe(1)
    while frame and (name := frame.f_globals.get("__name__")) != "torch.autograd.graph":
        if name in modules:
            return str(name)
        frame = frame.f_back
    return None


def unwrapped(op: Any) -> Any:
    """Its own __call__ would add a tenth to a small call."""
    return getattr(op, "_op", op)


def is_leaf(tensor: Any) -> bool:
    """torch.compile asks twice, and has copied its inputs by the second time."""
    return bool(tensor.is_leaf or type(tensor).__name__ == "FunctionalTensor")


def transforms() -> list[str]:
    """Lists those of torch.func that are running, as "Grad", "Jvp" or "Vmap"."""
    return [each.key().name for each in _transforms() or ()]


def keep_in_order(library: Any, op: Any) -> None:
    """torch.compile then makes each call once, in the program's order."""
    from torch._library.effects import EffectType

    _register_effect(library, op.name(), EffectType.ORDERED)
    imports.when_imported(_LOWERING, lambda: _order_in_inductor(op, EffectType.ORDERED))


def _order_in_inductor(op: Any, effect: Any) -> None:
    """PyTorch 2.10 notes the order under names that its scheduler never looks up, and so loses it.

    A version that has mended this has no `additional_star_deps`, or has these entries already.
    """
    inductor = sys.modules[_LOWERING]
    call = inductor.fallback_handler(op, add_to_fallback_set=False)

    def lower(*arguments: Any) -> Any:
        graph = inductor.V.graph
        start, earlier = len(graph.operations), graph.effectful_ops.get(effect)
        result = call(*arguments)
        if earlier and hasattr(graph, "additional_star_deps"):
            for each in graph.operations[start:]:
                graph.additional_star_deps[each.get_operation_name()].add(earlier.get_name())
        return result

    inductor.lowerings[op] = lower
