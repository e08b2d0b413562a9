"""Writes the source of a state's class, for the build and for tfop.load."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable, Mapping

from . import attributes, signatures
from .definitions import CREATE, Definition

# The frameworks call these members of a layer or a module, so a method gets an underscore.
_TAKEN = """save restore settings name build built call trainable weights variables metrics losses
    dtype path input output quantize get_config forward train training eval apply to type cpu cuda
    children modules parameters buffers compile state_dict in_framework""".split()  # noqa: SIM905


def class_names(states: list[str]) -> dict[str, str]:
    """A class has no namespace, unless that alone tells it from another."""
    short = [each.rpartition(">")[2] for each in states]
    return {
        attributes.python_name(name if short.count(name) == 1 else state.replace(">", "")): state
        for name, state in zip(short, states, strict=True)
    }


def methods_of(state: str, functions: Mapping[str, Definition]) -> dict[str, str]:
    """Gives the function of each method. An op whose first input is the state is one."""
    prefix = signatures.function_name(state.rpartition(">")[2]) + "_"
    methods = {}
    for function, definition in functions.items():
        if definition.inputs and definition.inputs[0].state == state:
            short = signatures.function_name(definition.declared_name.rpartition(">")[2])
            short = short.removeprefix(prefix)
            name = short if short.isidentifier() and short not in methods else function
            methods[attributes.python_name(name) + "_" * (name in _TAKEN)] = function
    return methods


def class_source(
    name: str, create: Definition, functions: Mapping[str, Definition], *, as_stub: bool = False
) -> str:
    """`functions` has those of the module, in which `_ops` is a dispatch.Ops and `_State` State."""
    state = create.declared_name.removesuffix(CREATE)
    listed: Callable[..., str] = functools.partial(signatures.parameter_list, as_stub=as_stub)
    values = ", ".join(map(attributes.python_name, create.parameters()))
    parts = [] if as_stub else [f"_declared = _ops, {state!r}"]
    mark = "" if as_stub else "@_ops.mark\n"
    body = "..." if as_stub else f"_State.__init__(_self, [{values}], name)"
    parts.append(
        f"{mark}def __init__(_self, /, {listed(create)}){' -> None' * as_stub}:\n    {body}"
    )
    for method, function in methods_of(state, functions).items():
        definition = functions[function]
        rest = signatures.argument_list(definition).partition(", ")[2]
        head = f"def {method}(_self, /, {listed(definition, start=1)}){' -> _Any' * as_stub}:"
        lines = [mark + head, signatures.docstring_source(definition, start=1)]
        call = f"    return _module[{function!r}](_self, {rest})"
        parts.append("\n".join(lines if as_stub else [*lines, call]))
    members = textwrap.indent("\n\n".join(parts), "    ")
    return f"class {name}(_State):\n{signatures.docstring_source(create)}\n\n{members}\n"
