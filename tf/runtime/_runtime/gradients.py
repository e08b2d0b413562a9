"""Gradients that serve every framework.

Such a gradient has TensorFlow's form. It gets an `op` with `inputs`, `outputs` and `get_attr`, and
the gradient of each output, and returns that of each input.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .definitions import Definition, grouped, spread

Gradient = Callable[..., Any]


class Call(NamedTuple):
    """A gradient gets this first, where TensorFlow would give it a tf.Operation."""

    framework: str
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    attrs: dict[str, Any]

    def get_attr(self, name: str) -> Any:
        value = self.attrs[name]
        return list(value) if isinstance(value, tuple) else value


def run_like(
    definition: Definition, run: Callable[..., Any], op: Any, tensors: dict[str, Any]
) -> dict[str, Any]:
    """Runs an op on the tensors of its names, with the attributes of `op`. Returns its outputs."""
    inputs = {each.name for each in definition.inputs}
    given = (tensors[x] if x in inputs else op.get_attr(x) for x in definition.parameters())
    result, names = run(*given, None), [each.name for each in definition.outputs]
    return dict(zip(names, result if len(names) > 1 else [result], strict=True))


def declared(definition: Definition, other: Definition, run: Callable[..., Any]) -> Gradient:
    """Returns the gradient that the op `other` computes. `run` runs that op."""

    def gradient(op: Any, *gradients: Any) -> list[Any]:
        tensors = grouped(definition.inputs, op.get_attr, op.inputs)
        tensors |= grouped(definition.outputs, op.get_attr, op.outputs)
        given = grouped(definition.outputs, op.get_attr, gradients)
        found = run_like(other, run, op, {f"d_{y}": given[y] for y in given} | tensors)
        flat: list[Any] = []
        for each in definition.inputs:
            count, value = len(spread([each], op.get_attr)), found.get(f"d_{each.name}")
            flat += value if each.is_list and value is not None else [value] * count
        return flat

    return gradient


def listed(op: str, result: Any, inputs: Sequence[Any]) -> list[Any]:
    """Takes what a gradient has returned."""
    found = list(result) if isinstance(result, list | tuple) else [result]
    if len(found) != len(inputs):
        raise ValueError(
            f"The gradient of {op} returns {len(found)} values, but must return one for each of "
            f"its {len(inputs)} inputs. Use None for one that has none."
        )
    return found


def with_shapes_of_inputs(
    definition: Definition, gradient: Gradient, sum_to: Callable[[Any, Any], Any]
) -> Gradient:
    """An elementwise gradient need not sum over the axes along which an input was broadcast."""
    if not definition.is_elementwise:
        return gradient

    def summed(op: Any, *gradients: Any) -> list[Any]:
        found = listed(definition.declared_name, gradient(op, *gradients), op.inputs)
        if len(found) == 1:
            return found
        return [g if g is None else sum_to(g, x) for g, x in zip(found, op.inputs, strict=True)]

    return summed


def broadcast_axes(shape: Sequence[Any], of_input: Sequence[Any]) -> tuple[int, ...]:
    """Returns the axes of `shape` along which the input was repeated."""
    padded = [*[1] * (len(shape) - len(of_input)), *of_input]
    return tuple(axis for axis, size in enumerate(shape) if size != padded[axis])


def registrar(
    ops: Iterable[str], register: Callable[[str, Gradient], None]
) -> Callable[[str], Callable[[Gradient], Gradient]]:
    """Returns a module's function `register_gradient`."""
    names = list(ops)

    def register_gradient(op: str) -> Callable[[Gradient], Gradient]:
        """Returns a decorator for a function of the form that tf.RegisterGradient takes."""
        if not isinstance(op, str) or op not in names:
            example = f'@register_gradient("{names[0]}")'
            raise UnknownOp(f"Name one of the ops {', '.join(names)}, as in {example}.")

        def decorate(gradient: Gradient) -> Gradient:
            register(op, gradient)
            return gradient

        return decorate

    return register_gradient


class UnknownOp(ValueError, LookupError):
    """A gradient is registered for a name that no op of the library has."""
