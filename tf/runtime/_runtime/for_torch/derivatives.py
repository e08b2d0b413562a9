"""What an op does under autograd and under the transforms of torch.func.

With torch.library.register_autograd, forward mode would give zeros and torch.func.grad would fail.
An autograd.Function serves both. torch.compile would refuse one, but never reads this code.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.autograd.forward_ad import unpack_dual

from .. import gradients
from . import internals

if TYPE_CHECKING:
    from .nodes import Node


def recorded(node: Node, *tensors: Any) -> Any:
    function = _Transformable if internals.is_transformed() else _Recorded
    return function.apply(node, *tensors)


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def _save(context: Any, node: Node, tensors: Sequence[Any], outputs: Sequence[Any]) -> None:
    """An output that is not saved may be changed in place."""
    context.node, read = node, node.op.outputs_for_gradient
    saved = [y if node.outputs[at].name in read else None for at, y in enumerate(outputs)]
    context.save_for_backward(*tensors, *saved)
    context.save_for_forward(*tensors, *outputs)


def failure_in(library: Any) -> Any:
    """Returns an op that stands for a missing gradient in a trace, and fails if that is needed."""
    space = getattr(torch.ops, library.ns)
    if not hasattr(space, "_no_gradient"):

        def fail(op: str, *_: Any) -> Any:
            raise _no_gradient(op)

        library.define("_no_gradient(str op, Tensor like, Tensor[] given) -> Tensor")
        library.impl("_no_gradient", fail, "CompositeExplicitAutograd")
        fake = torch.library.register_fake(f"{library.ns}::_no_gradient", lib=library)
        fake(lambda op, like, given: torch.empty_like(like))
    return space._no_gradient.default


def _no_gradient(op: str) -> NotImplementedError:
    return NotImplementedError(
        f"{op} has no gradient for PyTorch. Declare one with .gradient(...), register one with "
        f'@register_gradient("{op}"), or detach its inputs. If this op is part of a gradient, '
        "forward mode and second gradients need its own."
    )


def _gradients(node: Node, saved: Sequence[Any], given: Sequence[Any]) -> list[Any]:
    name, count = node.op.name, len(node.inputs)
    if not node.op.gradient:
        raise _no_gradient(name)
    call = node.call(saved[:count], saved[count:])
    if not node.has_only_floats:
        given = [x if x is not None and _is_inexact(x) else None for x in given]
    return gradients.listed(name, node.op.gradient(call, *given), call.inputs)


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """A call of it takes a third of the time of one that torch.func accepts."""

    @staticmethod
    def forward(context: Any, node: Node, *tensors: Any) -> Any:
        outputs = node.run_flat(*tensors)
        _save(context, node, tensors, outputs)
        return outputs

    @staticmethod
    def backward(context: Any, *given: Any) -> Any:
        """Autograd sums each over the axes along which its input was broadcast."""
        node, saved = context.node, context.saved_tensors
        # torch.compile traces a backward pass that the program may never run.
        if not node.op.gradient and internals.is_tracing() and not torch.is_grad_enabled():
            floats = [x for x in given if x is not None and _is_inexact(x)]
            pairs = zip(saved, context.needs_input_grad[1:], strict=False)
            fail = partial(node.op.fail_later, node.op.name)
            return None, *(fail(x, floats) if is_needed else None for x, is_needed in pairs)
        return None, *_gradients(node, saved, given)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: Any) -> Any:
        """The gradient is linear in what it is given, so its own gradient gives the tangents."""
        # With their tangents, a gradient that calls this op would come back here without end.
        node, saved = context.node, [unpack_dual(x).primal for x in context.saved_tensors]
        if internals.transforms().count("Jvp") > 1:  # The outer one would get zeros.
            raise NotImplementedError(
                f"{node.op.name} cannot run in forward mode within forward mode, in PyTorch. "
                "Use reverse mode for one of the two, as torch.func.hessian does."
            )
        moving = {at: x for at, x in enumerate(tangents) if x is not None and _is_inexact(x)}
        outputs = saved[len(tangents) :]
        zeros = {at: torch.zeros_like(y) for at, y in enumerate(outputs) if _is_inexact(y)}

        def backward(given: dict[int, Any]) -> dict[int, Any]:
            found = _gradients(node, saved, [given.get(at) for at in range(len(outputs))])
            pairs = ((at, found[at], x) for at, x in moving.items())
            return {
                at: torch.zeros_like(x) if g is None else g.sum_to_size(x.shape)
                for at, g, x in pairs
            }

        found = torch.func.vjp(backward, zeros)[1](moving)[0] if moving and zeros else zeros
        return tuple(found.get(at) for at in range(len(outputs)))


class _Transformable(_Recorded):
    @staticmethod
    def forward(node: Node, *tensors: Any) -> Any:  # type: ignore[override]
        return node.run_flat(*tensors)

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        _save(context, inputs[0], inputs[1:], outputs)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], node: Node, *tensors: Any) -> Any:
        is_mapped = [axis is not None for axis in axes[1:]]
        pairs = zip(tensors, axes[1:], strict=True)
        moved = [x if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        outputs = node.in_one_call(moved, is_mapped) or _row_by_row(node, moved, is_mapped, info)
        return tuple(outputs), 0


def _row_by_row(node: Node, tensors: list[Any], is_mapped: list[bool], info: Any) -> list[Any]:
    pairs = list(zip(tensors, is_mapped, strict=True))
    if info.batch_size == 0:
        row = [x.new_empty(x.shape[mapped:]) for x, mapped in pairs]
        return [y.new_empty([0, *y.shape]) for y in node.empty_outputs(row)]
    # An index for each row would cost a whole tensor of zeros in the gradient.
    columns = [x.unbind() if mapped else [x] * info.batch_size for x, mapped in pairs]
    results = list(zip(*(recorded(node, *x) for x in zip(*columns, strict=True)), strict=True))
    for output, parts in zip(node.outputs, results, strict=True):
        if any(each.shape != parts[0].shape for each in parts):
            raise ValueError(
                f"{node.op.name} cannot run under vmap here, because the shape of {output.name} "
                "differs between the rows. Call it in a loop."
            )
    return list(map(torch.stack, results))
