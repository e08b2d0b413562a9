"""Writes the name, the parameters and the docstring of an op's function, for every framework."""

from __future__ import annotations

import inspect
import math
import re
import textwrap
from collections.abc import Callable
from typing import Any

from . import attributes
from .attributes import python_name
from .definitions import CREATE, REQUIRED, Argument, Attr, Definition

# The source that this module writes needs this line first. An op may have the name of a builtin.
PREAMBLE = "_float, _getattr = float, getattr\n"
_PYTHON_TYPES = {"bool": "bool", "int": "int", "float": "float", "double": "float"}
_PYTHON_TYPES |= {"string": "str | bytes", "size": "int | None", "dtype": "_Any"}


def function_name(op: str) -> str:
    """Returns the name that TensorFlow gives the op's function."""
    return python_name(re.sub(r">|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=[A-Z][a-z])", "_", op).lower())


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"_float('{value}')"
    return ascii(value)


def _readable_default(attr: Attr) -> Any:
    if attr.is_list:
        return [attributes.readable(attr.kind, item) for item in attr.default]
    return attributes.readable(attr.kind, attr.default)


def _annotation(definition: Definition, name: str) -> str:
    if attr := next((each for each in definition.attrs if each.name == name), None):
        item = _PYTHON_TYPES[attr.kind]
        return f"_Iterable[{item}]" if attr.is_list else item
    is_list = any(each.name == name and each.is_list for each in definition.inputs)
    return "_Sequence[_Any]" if is_list else "_Any"


def parameter_list(definition: Definition, *, as_stub: bool = False, start: int = 0) -> str:
    attrs = {each.name: each for each in definition.attrs}
    parts = []
    for name, default in list(definition.parameters().items())[start:]:
        text = python_name(name) + (f": {_annotation(definition, name)}" if as_stub else "")
        if default is not REQUIRED:
            shown = literal(_readable_default(attrs[name]) if name in attrs else default)
            text += f" = {'...' if '_float(' in shown else shown}" if as_stub else f"={shown}"
        parts.append(text)
    return ", ".join([*parts, "name: str | None = None" if as_stub else "name=None"])


def argument_list(definition: Definition) -> str:
    return ", ".join([*map(python_name, definition.parameters()), "name"])


def _described(definition: Definition, tensor: Argument, earlier: dict[str, str]) -> str:
    """`earlier` names the first tensor of each type attribute."""
    if tensor.state:
        use = "changes" if tensor.changes_state else "reads"
        return f"The {tensor.state.rpartition('>')[2]} that the op {use}."
    kind = "A list of tensors" if tensor.is_list else "A tensor"
    kind = "An optional tensor" if tensor.is_optional else kind
    kind = "A variable, which the op updates," if tensor.is_variable else kind
    if not tensor.type_attr:
        return f"{kind} of {tensor.dtype}."
    if (first := earlier.setdefault(tensor.type_attr, tensor.name)) != tensor.name:
        return f"{kind} with the dtype of `{python_name(first)}`."
    (allowed,) = (each.allowed for each in definition.type_attrs if each.name == tensor.type_attr)
    return f"{kind} of {_one_of(list(allowed))}."


def _one_of(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def docstring(definition: Definition, start: int = 0) -> str:
    """The author's text comes first. If that has a section Args, it stands alone."""
    makes_state = definition.declared_name.endswith(CREATE)
    usual = "It holds a state." if makes_state else f"Runs the op {definition.declared_name}."
    doc = inspect.cleandoc(definition.doc) or usual
    if re.search(r"(?m)^Args:$", doc):
        return doc
    earlier = {name: name for name in definition.settings()}
    texts = {each.name: _described(definition, each, earlier) for each in definition.inputs}
    for attr in definition.attrs:
        wanted = attributes.KINDS[attr.kind][1]
        texts[attr.name] = f"A list, each item {wanted}." if attr.is_list else f"A{wanted[1:]}."
    texts |= {each.name: f"{_one_of(list(each.allowed))}." for each in definition.type_attrs}
    given = [f"{python_name(name)}: {texts[name]}" for name in definition.parameters()][start:]
    given.append(f"name: A name for the {'object' if makes_state else 'operation'}.")
    sections = {"Args": given}
    if definition.outputs and not makes_state:
        outputs = definition.outputs
        sections["Returns"] = [f"{y.name}: {_described(definition, y, earlier)}" for y in outputs]
    listed = ("\n  ".join([f"{title}:", *lines]) for title, lines in sections.items())
    return "\n\n".join([doc, *listed])


def function(definition: Definition, name: str, run: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a function that gives `run` all its arguments by position, with `name` last."""
    head = f"def {name}({parameter_list(definition)}):"
    scope: dict[str, Any] = {"_run": run}
    exec(f"{PREAMBLE}{head} return _run({argument_list(definition)})", scope)
    made: Callable[..., Any] = scope.pop(name)
    made.__doc__ = docstring(definition)
    left_alone_by_autograph(made)
    return made


def dispatching_source(definition: Definition, name: str) -> str:
    """Returns the source of the function that serves every framework. `_ops` is a dispatch.Ops."""
    parameters = list(definition.parameters())
    places = [parameters.index(each.name) for each in definition.inputs]
    kinds = "".join(f"{python_name(each.name)}.__class__, " for each in definition.inputs)
    arguments = argument_list(definition)
    # torch.compile reads the outer function. It passes no object to the one that it keeps whole.
    states = (python_name(each.name) for each in definition.inputs if each.state)
    unwrapped = "".join(f"    {x} = _getattr({x}, '_tfop_in_torch', {x})\n" for x in states)
    return (
        f"_for_{name} = _ops.by_types({definition.declared_name!r}, {places})\n\n\n"
        f"@_ops.keep_whole\ndef _whole_{name}({arguments}):\n"
        f"    return _for_{name}[({kinds.strip()})]({arguments})\n\n\n"
        f"@_ops.mark\ndef {name}({parameter_list(definition)}):\n{docstring_source(definition)}\n"
        f"{unwrapped}    return _whole_{name}({arguments})\n"
    )


def docstring_source(definition: Definition, start: int = 0) -> str:
    """The author's text stays text, whatever it holds."""
    lines = docstring(definition, start).split("\n")
    escaped = (line.encode("unicode_escape").decode().replace('"', '\\"') for line in lines)
    return textwrap.indent('"""{}\n"""'.format("\n".join(escaped)), "    ")


def left_alone_by_autograph(function: Any) -> Any:
    """tf.autograph's do_not_convert would add a tenth to a small eager call."""
    vars(function)["autograph_info__"] = None
    return function
