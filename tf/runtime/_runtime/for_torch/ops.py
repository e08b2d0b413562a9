"""Defines each op of a library in PyTorch."""

from __future__ import annotations

import ctypes
import functools
import marshal
import operator
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .. import gradients, precision, signatures
from ..attributes import python_name
from ..definitions import ON_VALUES, Definition, definitions_in
from ..libraries import Package, how_to_build_for
from ..queries import ask
from ..results import result_class
from . import derivatives, effects, internals
from .arguments import Arguments
from .nodes import Node

_MOST_NODES = 1024
_dtype_of = operator.attrgetter("dtype")


class Op:
    """`run` takes each parameter of the op's function by position."""

    def __init__(self, definition: Definition, library: Any) -> None:
        self.definition, self.name = definition, definition.declared_name.removesuffix(ON_VALUES)
        self.gradient: gradients.Gradient | None = None
        self.outputs_for_gradient = {each.name for each in definition.outputs}
        self.node = functools.lru_cache(_MOST_NODES)(functools.partial(Node, self))
        self._library = library  # PyTorch drops an op with the library that has defined it.
        self.in_torch = self._define(library)
        self.fail_later = derivatives.failure_in(library)
        self._parameters, self._count = list(definition.parameters()), len(definition.inputs)
        outputs = tuple(each.name for each in definition.outputs)
        self._several = result_class(self.name, outputs) if len(outputs) > 1 else None
        # A call with only tensors finds its node here, by their dtypes and its attributes.
        self._nodes: dict[tuple[Any, ...], Node] = {}
        is_plain = not any(x.length_attr or x.state for x in definition.inputs)
        is_plain &= not definition.is_stateful
        self.run: Callable[..., Any] = self._run_on_tensors if is_plain else self._run

    def _define(self, library: Any) -> Any:
        definition, name = self.definition, _name_of(self.definition)
        inputs = (
            f", Tensor{'[]' * bool(x.length_attr)} {python_name(x.name)}" for x in definition.inputs
        )
        outputs = ", ".join(f"Tensor{'[]' * y.is_list}" for y in definition.outputs)
        tags = {
            "pt2_compliant_tag": True,
            "cudagraph_unsafe": not definition.is_capturable,
            # Otherwise, a trace would make a call whose inputs are constants.
            "nondeterministic_seeded": definition.is_stateful,
        }
        library.define(
            f"{name}(str tfop_settings{''.join(inputs)}) -> ({outputs})",
            tags=[getattr(torch.Tag, tag) for tag in tags if tags[tag]],
        )
        ask(definition.library.portable_torch_register, definition.name, library.ns, name)
        library.impl(name, lambda text, *inputs: self.node(text).run(*inputs), "Autograd")
        op = getattr(getattr(torch.ops, library.ns), name).default
        torch.library.register_fake(op, lambda text, *x: self.node(text).run_fake(*x), lib=library)
        if definition.is_stateful:
            internals.keep_in_order(library, op)
        return internals.unwrapped(op)

    def set_gradient(self, gradient: gradients.Gradient, of: Definition | None = None) -> None:
        """Takes one that serves every framework. `of` is the op that computes it, if one does."""
        self.gradient = gradient
        self.outputs_for_gradient = {x.name for x in (of.inputs if of else self.definition.outputs)}

    def _run_on_tensors(self, *args: Any) -> Any:
        inputs, settings = args[: self._count], args[self._count : -1]
        try:  # Unlike the values, their bytes tell 1 from True and 0.0 from -0.0.
            key = (settings and marshal.dumps(settings, 2), *map(_dtype_of, inputs))
        except (AttributeError, ValueError):
            return self._run(*args)
        if (node := self._nodes.get(key)) is None:
            is_exact = all(map(torch.is_tensor, inputs)) and _is_plain(settings)
            return self._run(*args, key=key if is_exact else None)
        result = node.run(*inputs)
        return self._several._make(result) if self._several else result

    def _run(self, *args: Any, key: tuple[Any, ...] | None = None) -> Any:
        if self.definition.is_stateful:
            effects.refuse_where_order_is_lost(self.definition)
        given = dict(zip(self._parameters, args, strict=False))
        try:
            arguments = Arguments(self.definition, given)
        except TypeError:
            if not (cast := _as_autocast(self.definition, given)):
                raise
            arguments, key = Arguments(self.definition, given | cast), None
        node = self.node(arguments.settings)
        if key is not None:
            if len(self._nodes) == _MOST_NODES:
                self._nodes.clear()
            self._nodes[key] = node
        if self.definition.is_stateful and effects.must_only_give_shapes(self.definition):
            result = node.stand_ins(arguments.tensors)
        else:
            result = node.run(*node.as_arguments(arguments.tensors))
        return self._several._make(result) if self._several else result


def _is_plain(value: Any) -> bool:
    """marshal would take an array for its bytes alone."""
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str, bytes)


def _name_of(definition: Definition) -> str:
    name = signatures.function_name(definition.declared_name)
    return name + "_" * (name == "name")  # A namespace of PyTorch's has that member.


def _as_autocast(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    """Returns the inputs that autocast changes, for a call whose dtypes do not fit the op."""
    for device in {
        x.device.type for _, x in definition.flat_inputs({**given}) if torch.is_tensor(x)
    }:
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
            narrow = str(torch.get_autocast_dtype(device)).removeprefix("torch.")
            return precision.cast_inputs(
                definition, given, narrow, lambda x, to: torch.as_tensor(x).to(getattr(torch, to))
            )
    return {}


@functools.cache
def load_ops(package: Package, name: str) -> ModuleType:
    path = package.library(name, "torch")
    library = package.open(path, ctypes.CDLL, how_to_build_for("torch", name))
    return load_library(library, f"tfop:{package.name}")


def _library_of_torch(part: str) -> str:
    folder = Path(torch.__file__).parent / "lib"
    names = (f"libtorch_{part}.so", f"libtorch_{part}.dylib", f"torch_{part}.dll")
    return next((str(folder / x) for x in names if (folder / x).exists()), names[0])


def load_library(library: ctypes.CDLL, target: str) -> ModuleType:
    """PyTorch knows the ops in a namespace that is named after `target`."""
    for_cuda = _library_of_torch("cuda") if torch.version.cuda else ""
    try:
        ask(library.portable_torch_start, _library_of_torch("cpu"), for_cuda)
    except ValueError as error:
        raise ImportError(f"{error} Install another PyTorch, or build with a newer tfop.") from None
    definitions, space = definitions_in(library), re.sub(r"\W", "_", target, flags=re.ASCII)
    while any(hasattr(getattr(torch.ops, space), _name_of(x)) for x in definitions.values()):
        space += "_"  # The package has been imported before, and those ops stay.
    owner = torch.library.Library(space, "FRAGMENT")
    ops: dict[str, Any] = {name: Op(x, owner) for name, x in definitions.items() if not x.variables}
    ops |= {
        name: effects.Update(x, ops[name + ON_VALUES])
        for name, x in definitions.items()
        if x.variables
    }
    for name, op in ops.items():
        if (other := ops.get(op.definition.gradient)) and not name.endswith(ON_VALUES):
            declared = gradients.declared(op.definition, other.definition, other.run)
            op.set_gradient(declared, other.definition)
    module = ModuleType(target)
    vars(module)["_portable_ops"] = ops
    return module
