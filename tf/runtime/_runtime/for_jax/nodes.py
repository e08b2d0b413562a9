"""An op with its attributes, and what it does under each of JAX's transformations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from .. import gradients, rows, signatures
from ..definitions import Argument, Definition, Shape, spread
from ..queries import ask, encode
from . import internals, meshes, partitioning, primitives
from .symbolic_shapes import symbolic_shapes


def dtype_of(argument: Argument, attrs: dict[str, Any]) -> Any:
    return attrs[argument.type_attr] if argument.type_attr else jax.numpy.dtype(argument.dtype)


def sum_to(gradient: Any, array: Any) -> Any:
    """Sums over the axes along which `array` was broadcast."""
    if gradient.shape == array.shape:
        return gradient
    return gradient.sum(gradients.broadcast_axes(gradient.shape, array.shape)).reshape(array.shape)


class Node:
    """Its *operands* are the inputs that decide no shape. `constants` has the others."""

    def __init__(
        self,
        definition: Definition,
        target: str,
        attrs: dict[str, Any],
        constants: list[Any],
        gradient: Callable[[], gradients.Gradient | None],
    ) -> None:
        self.name, self._definition, self._target = definition.declared_name, definition, target
        self._attrs, self._constants, self._gradient = attrs, constants, gradient
        self._inputs = spread(definition.inputs, attrs.__getitem__)
        self._outputs = spread(definition.outputs, attrs.__getitem__)
        operands = [each for each in self._inputs if not each.decides_shape]
        self._rows = rows.Node(definition.is_elementwise, operands, self._outputs, self._rule)

    def jitted(self) -> Any:
        is_stateful = self._definition.is_stateful
        # Only a custom_vjp takes a stateful op's effect through the transformations.
        if is_stateful or not primitives.work():
            call = self._with_custom_vjp()
        else:
            call = partial(primitives.call, self)

        def run(*operands: Any) -> Any:
            return call(*meshes.alike(self.name, operands, is_stateful))

        run.__name__ = signatures.function_name(self.name)
        return jax.jit(run)

    def _with_custom_vjp(self) -> Any:
        differentiable = jax.custom_vjp(lambda *x: meshes.forward_on_mesh(self._emit, x))

        def forward(*operands: Any) -> Any:
            outputs = differentiable(*operands)
            return outputs, (operands, outputs)

        def backward(saved: Any, given: Sequence[Any]) -> Any:
            operands, outputs = saved
            return self.backward(
                operands, outputs, [None if x.dtype == jax.dtypes.float0 else x for x in given]
            )

        differentiable.defvjp(forward, backward)
        return differentiable

    def forward(self, *operands: Any) -> Sequence[Any]:
        shapes = [each.shape for each in operands]
        axes = partitioning.axes_to_split(self._rows, shapes) if self._definition.has_rows else None
        if axes is None:
            return meshes.forward_on_mesh(self._emit, operands)
        split = partitioning.partitioned(self._emit, self._rows, axes)
        return meshes.forward_on_mesh(split, operands, axes)

    def backward(self, operands: Any, outputs: Any, given: Sequence[Any]) -> Sequence[Any]:
        """`given` has the gradient of each output, or None if its dtype has none."""
        return meshes.backward_on_mesh(self._gradients, operands, outputs, given)

    def in_one_call(self, operands: Sequence[Any], is_mapped: Sequence[bool]) -> list[Any] | None:
        if not self._definition.has_rows:
            return None
        call = partial(primitives.call, self)
        return rows.in_one_call(self._rows, call, operands, is_mapped, rows.LikeNumpy(jax.numpy))

    def _with_constants(self, operands: Sequence[Any], of: Any = np.asarray) -> list[Any]:
        rest = iter(operands)
        return [next(rest) if each is None else of(each) for each in self._constants]

    def _gradients(self, operands: Any, outputs: Any, given: Sequence[Any]) -> list[Any]:
        if not (gradient := self._gradient()):
            raise NotImplementedError(
                f"{self.name} has no gradient for JAX. Declare one with .gradient(...), register "
                f'one with @register_gradient("{self.name}"), or use jax.lax.stop_gradient. If '
                "this op is part of a gradient, forward mode and second gradients need its own."
            )
        call = gradients.Call("jax", self._with_constants(operands), outputs, self._attrs)
        found = gradients.listed(self.name, gradient(call, *given), call.inputs)
        return [g for g, each in zip(found, self._constants, strict=True) if each is None]

    def _rule(self, shapes: Sequence[Shape]) -> list[Shape]:
        pairs = zip(self._inputs, self._constants, strict=True)
        values = {each.name: x.ravel().tolist() for each, x in pairs if x is not None}
        return self._definition.shapes(self._attrs, values, self._with_constants(shapes, np.shape))

    def _known_shapes(self, operands: Sequence[Any], stand_ins: dict[Any, int]) -> list[Any]:
        shapes = self._rule([[stand_ins.get(size, size) for size in x.shape] for x in operands])
        for output, shape in zip(self._outputs, shapes, strict=True):
            if shape is None or None in shape:
                raise ValueError(
                    f"{self.name}: {output.name} has a size that the shape rule leaves unknown."
                )
        return [tuple(shape or ()) for shape in shapes]

    def _description(self, shapes: Sequence[tuple[int, ...]]) -> str:
        definition = self._definition
        node = definition.encoded(self._attrs)
        node += [each.allowed[self._attrs[each.name].name] for each in definition.type_attrs]
        numbers = [*encode(node), *encode([n for shape in shapes for n in encode(shape)])]
        return ask(definition.library.portable_jax_describe_call, definition.name, numbers).text()

    def _emit(self, *operands: Any) -> list[Any]:
        inputs, is_stateful = self._with_constants(operands), self._definition.is_stateful
        symbols = [size for each in operands for size in each.shape if not isinstance(size, int)]
        if symbols:
            apply_rule = partial(self._known_shapes, operands)
            shapes = symbolic_shapes(self.name, [*dict.fromkeys(symbols)], apply_rule)
            description = ""  # The call can be traced, and the handler would refuse it.
        else:
            shapes = self._known_shapes(operands, {})
            description = self._description([*(x.shape for x in inputs), *shapes])
        axes = meshes.axes_of_results(inputs, is_stateful)
        results = [
            meshes.result_type(shape, dtype_of(output, self._attrs), axes)
            for shape, output in zip(shapes, self._outputs, strict=True)
        ]
        # An input that decides a shape goes as bytes, since JAX would narrow an int64.
        as_bytes = self._with_constants(operands, lambda x: np.frombuffer(x.tobytes(), np.int32))
        given = [meshes.vary(x, axes) for x in as_bytes]
        if is_stateful:
            return internals.call_in_order(self.name, self._target, description, results, given)
        call = jax.ffi.ffi_call(self._target, results, vmap_method="sequential")
        return list(call(*given, call=description))
