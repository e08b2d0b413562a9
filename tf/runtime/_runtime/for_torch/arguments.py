"""Checks the arguments of an op's function, and turns its inputs into tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from .. import attributes, precision
from ..definitions import Argument, Definition
from .nodes import numbers_as_text, settings_text

_NUMBERS = int | float | complex | torch.SymInt | torch.SymFloat


def refusal(op: str, reason: str) -> NotImplementedError:
    return NotImplementedError(
        f"{op} cannot run in PyTorch, because {reason}. Call it in TensorFlow."
    )


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _leaves(each)
    else:
        yield value


def _dtype_of(leaf: Any) -> str | None:
    """Returns None for a number of Python's, which takes the dtype that the op needs."""
    if isinstance(leaf, str | bytes) or getattr(getattr(leaf, "dtype", 0), "kind", "-") in "OSU":
        return "string"
    return precision.dtype_of(leaf)


def _one_of_each_kind(leaves: list[Any]) -> list[Any]:
    return list({(type(x), getattr(x, "dtype", None)): x for x in leaves}.values())


def _usual_dtype(numbers: list[Any]) -> str:
    """Returns the dtype that torch.tensor gives these numbers of Python's."""
    for kind, dtype in ((complex, "complex64"), (float | torch.SymFloat, "float32")):
        if any(isinstance(each, kind) for each in numbers):
            return dtype
    return "bool" if all(isinstance(each, bool) for each in numbers) else "int64"


def _as_python(sizes: Any) -> Any:
    """A size that a trace keeps open is fixed here, as the shape rule takes numbers."""
    sizes = sizes.tolist() if hasattr(sizes, "tolist") else sizes
    return list(map(_as_python, sizes)) if isinstance(sizes, list | tuple) else int(sizes)


def _as_tensor(value: Any, dtype: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, torch.SymInt | torch.SymFloat):  # torch.tensor would fix its value.
        wide = torch.int64 if isinstance(value, torch.SymInt) else torch.float64
        return (torch.ones((), dtype=wide) * value).to(dtype)
    if not any(hasattr(each, "dtype") for each in _leaves(value)):
        return torch.tensor(value, dtype=dtype)
    if isinstance(value, list | tuple):  # torch.tensor would cut the items off from autograd.
        return torch.stack([_as_tensor(each, dtype) for each in value])
    if dtype is torch.bfloat16:  # PyTorch does not know NumPy's.
        return _as_tensor(value.view("int16"), torch.int16).view(dtype)
    return torch.tensor(value.copy(), dtype=dtype)


class Arguments:
    """`tensors` is flat, and `settings` is the text for a Node."""

    def __init__(self, definition: Definition, given: dict[str, Any]) -> None:
        self._op, self._given = definition.declared_name, dict(given)
        self._inputs = definition.flat_inputs(self._given)
        self._known: dict[str, str] = {}
        self._attrs = {
            x.name: attributes.converted(self._op, x, self._given[x.name]) for x in definition.attrs
        }
        for each in definition.type_attrs:
            dtype = self._attrs[each.name] = self._chosen(each.name, each.default, [*each.allowed])
            if dtype not in each.allowed:
                allowed = ", ".join(x for x in each.allowed if x != "string")
                raise TypeError(
                    f"{self._op}: {each.name} is {dtype}, but must be one of {allowed}."
                )
        for tensor in definition.inputs + definition.outputs:
            if self._dtype(tensor) == "string":
                raise refusal(self._op, f"{tensor.name} holds strings")
        self.tensors = [
            self._token(each, x) if each.state else self._tensor(each, x)
            for each, x in self._inputs
        ]
        self.settings = settings_text(definition, self._attrs, self._known)

    def _chosen(self, name: str, default: str, allowed: list[str]) -> str:
        if name in self._given:
            value = default if self._given[name] is None else self._given[name]
            return str(attributes.KINDS["dtype"][0](value).decode())
        leaves = list(_leaves([x for each, x in self._inputs if each.type_attr == name]))
        if typed := next(filter(None, map(_dtype_of, leaves)), None):
            return typed
        if default or not leaves:
            return default or allowed[0]
        usual = _usual_dtype(leaves)
        return "int32" if usual == "int64" and usual not in allowed else usual

    def _dtype(self, argument: Argument) -> str:
        return str(self._attrs.get(argument.type_attr, argument.dtype))

    def _token(self, argument: Argument, value: Any) -> Any:
        pair = getattr(value, "_tfop_in_torch", value)
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], str)):
            raise TypeError(
                f"{self._op}: {argument.name} must be an object of the class "
                f"{argument.state.rpartition('>')[2]}, but is a {type(value).__name__}."
            )
        if torch.compiler.is_exporting():
            raise NotImplementedError(
                f"{self._op} cannot be exported from PyTorch, because the program would not hold "
                "its state. Call it outside the exported module, or save a state_dict."
            )
        token, self._known[argument.name] = pair
        return token

    def _tensor(self, argument: Argument, value: Any) -> Any:
        name, start = self._dtype(argument), f"{self._op}: {argument.name}"
        dtype, leaves = getattr(torch, name), list(_leaves(value))
        are_sizes = argument.decides_shape and not any(map(torch.is_tensor, leaves))
        for leaf in _one_of_each_kind(leaves):
            found = _dtype_of(leaf)
            if found == "string":
                raise TypeError(f"{start} must hold {name}, and not text.")
            if found is None and not isinstance(leaf, _NUMBERS):
                raise TypeError(f"{start} must hold numbers, but has a {type(leaf).__name__}.")
            if found is None or are_sizes:
                own = _usual_dtype([leaf]) if found is None else found
                found = name if torch.can_cast(getattr(torch, own), dtype) else own
            if found != name:
                raise TypeError(f"{start} is {found}, but must be {name}.")
        if are_sizes:
            value = _as_python(value)
            self._known[argument.name] = numbers_as_text(_leaves(value))
        try:
            return _as_tensor(value, dtype)
        except (OverflowError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{start} cannot be a tensor of {name}: {error}") from None
