"""An op with its settings, whose text portable/torch/adapter.h describes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from .. import gradients, rows
from ..definitions import Argument, Definition, spread
from ..queries import Answer, encode
from . import derivatives, shapes
from .internals import below_autograd, is_differentiated

if TYPE_CHECKING:
    from .ops import Op

_STORED_AS = {"size": "int", "dtype": "string"}


def numbers_as_text(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def settings_text(definition: Definition, attrs: dict[str, Any], known: Mapping[str, str]) -> str:
    """`known` has what the shape rule reads of inputs: a state's attributes, or sizes."""
    texts = {each.name: attrs[each.name] for each in definition.type_attrs}
    for each in definition.attrs:
        items = attrs[each.name] if each.is_list else [attrs[each.name]]
        texts[each.name] = numbers_as_text(map(int, encode(items, each.kind)))
    return "|".join("".join(f"{x}={text};" for x, text in part.items()) for part in (texts, known))


def _entries(text: str) -> dict[str, str]:
    return {x: value for x, _, value in (each.partition("=") for each in text.split(";")[:-1])}


def _numbers(text: str) -> list[int]:
    return [int(each) for each in text.split(",") if each]


def _flat(arguments: list[Argument], values: Sequence[Any]) -> list[Any]:
    pairs = zip(arguments, values, strict=True)
    return [x for each, value in pairs for x in (value if each.length_attr else [value])]


class Node:
    """PyTorch's op takes and gives a tensor or a list for each argument. The rest is flat."""

    def __init__(self, op: Op, settings: str) -> None:
        self.op, self.definition, self._settings = op, op.definition, settings
        texts, self._known = map(_entries, settings.split("|"))
        self._values = {name: _numbers(text) for name, text in self._known.items()}
        self._attrs = {x.name: getattr(torch, texts[x.name]) for x in op.definition.type_attrs}
        for each in op.definition.attrs:
            self._attrs[each.name] = each.default
            if each.name in texts:
                read = Answer(_numbers(texts[each.name]))
                items = read.several(partial(read.value, _STORED_AS.get(each.kind, each.kind)))
                self._attrs[each.name] = tuple(items) if each.is_list else items[0]
        self.inputs = spread(op.definition.inputs, self._attrs.__getitem__)
        self.outputs = spread(op.definition.outputs, self._attrs.__getitem__)
        self._dtypes = [
            self._attrs.get(y.type_attr) or getattr(torch, y.dtype) for y in self.outputs
        ]
        self.has_only_floats = all(each.is_floating_point for each in self._dtypes)
        self._has_lists = any(x.length_attr for x in op.definition.inputs + op.definition.outputs)

    def run(self, *inputs: Any) -> Any:
        if is_differentiated(*inputs):
            if self._has_lists:
                inputs = tuple(_flat(self.definition.inputs, inputs))
            return self._result(derivatives.recorded(self, *inputs))
        with below_autograd():
            return self.op.in_torch(self._settings, *inputs)

    def run_flat(self, *tensors: Any) -> tuple[Any, ...]:
        inputs = self.as_arguments(tensors) if self._has_lists else tensors
        with below_autograd():
            result = self.op.in_torch(self._settings, *inputs)
        outputs = result if type(result) is tuple else () if result is None else (result,)
        return tuple(_flat(self.definition.outputs, outputs)) if self._has_lists else outputs

    def as_arguments(self, tensors: Sequence[Any], of: list[Argument] | None = None) -> Any:
        rest = iter(tensors)
        return [
            [next(rest) for _ in range(self._attrs[x.length_attr])] if x.length_attr else next(rest)
            for x in (self.definition.inputs if of is None else of)
        ]

    def _result(self, tensors: Sequence[Any]) -> Any:
        if self._has_lists:
            tensors = self.as_arguments(tensors, self.definition.outputs)
        return tensors[0] if len(tensors) == 1 else tuple(tensors) or None

    def empty_outputs(self, tensors: Sequence[Any], for_unknown: Any = None) -> list[Any]:
        """By default, a size that depends on data is a new symbol of the trace."""
        ask = partial(self.definition.ask_rule, self._attrs, self._values)
        lacks_values = any(x.decides_shape and x.name not in self._values for x in self.inputs)
        given = [x.shape for x in tensors]
        found = shapes.of_outputs(self.op.name, self.outputs, ask, given, lacks_values)
        device = next((x.device for x in tensors if not x.is_cpu), "cpu")

        def empty(shape: list[Any], dtype: Any) -> Any:
            sizes = [
                (for_unknown or torch.library.get_ctx().new_dynamic_size()) if x is None else x
                for x in shape
            ]
            return torch.empty(sizes, dtype=dtype, device=device)

        return list(map(empty, found, self._dtypes))

    def stand_ins(self, tensors: Sequence[Any]) -> Any:
        """Gives zeros. Keras takes a size for unknown if that changes with the inputs."""
        size = 1 + sum(x.numel() for x in tensors)
        return self._result([y.zero_() for y in self.empty_outputs(tensors, size)])

    def run_fake(self, *inputs: Any) -> Any:
        return self._result(self.empty_outputs(_flat(self.definition.inputs, inputs)))

    def call(self, tensors: Sequence[Any], outputs: Sequence[Any]) -> gradients.Call:
        """A gradient may pass a state on, so a token comes with the state's attributes."""
        if self._known:
            pairs = zip(self.inputs, tensors, strict=True)
            tensors = [(x, self._known[each.name]) if each.state else x for each, x in pairs]
        return gradients.Call("torch", tensors, outputs, self._attrs)

    def in_one_call(self, tensors: Sequence[Any], is_mapped: Sequence[bool]) -> list[Any] | None:
        if not self.definition.has_rows:
            return None
        rule = partial(self.definition.shapes, self._attrs, self._values)
        node = rows.Node(self.definition.is_elementwise, self.inputs, self.outputs, rule)
        call = partial(derivatives.recorded, self)
        return rows.in_one_call(node, call, tensors, is_mapped, rows.LikeNumpy(torch))
