"""Writes the Python functions of a portable library, and their type stub.

    function_module.py STUB LIBRARY NAME

It prints both texts as JSON, after a NUL that sets them apart from what the op's own code prints.
It loads the library, so it has a process of its own. Like check_library.py, it uses only the
standard library.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from collections import Counter
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))

from tf.runtime._runtime import classes, signatures
from tf.runtime._runtime.attributes import python_name
from tf.runtime._runtime.definitions import (
    CREATE,
    Definition,
    definitions_in,
    is_helper,
    states_among,
)

_DOC = '"""The functions of the custom_op {name}. The build writes this file."""\n'
_HEAD = """
from ._runtime.package import Ops as _Ops

__all__ = {exported}
{preamble}_ops = _Ops(__name__, __file__, {name!r}, {ops})
register_gradient = _ops.register_gradient
"""
_LITE = """
def lite_delegate(){result}:
    \"""Returns the ops' TFLite delegate, for `Interpreter(experimental_delegates=[...])`.\"""
"""
_STATES = """
from ._runtime.states import State as _State

_module = globals()
"""
_STUB_HEAD = """
from collections.abc import Callable as _Callable
from collections.abc import Iterable as _Iterable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from typing import NamedTuple as _NamedTuple
from typing import TypeVar as _TypeVar

__all__ = {exported}
_Gradient = _TypeVar("_Gradient", bound=_Callable[..., _Any])

def register_gradient(op: str) -> _Callable[[_Gradient], _Gradient]: ...
"""
_TAKEN = ("lite_delegate", "register_gradient", "python")


def _names(definitions: dict[str, Definition]) -> dict[str, Definition]:
    """A function has no namespace, unless that alone tells it from another."""
    declared = (op for op in definitions if not is_helper(op))
    short = {op: signatures.function_name(op.rpartition(">")[2]) for op in declared}
    uses = Counter([*short.values(), *_TAKEN])
    names = {op: x if uses[x] == 1 else signatures.function_name(op) for op, x in short.items()}
    return {x + "_" * (x in _TAKEN): definitions[op] for op, x in names.items()}


def _declaration(name: str, definition: Definition) -> str:
    types = {y.name: "list[_Any]" if y.is_list else "_Any" for y in definition.outputs}
    result, text = next(iter(types.values()), "None"), ""
    if len(types) > 1:
        result = f"_Of_{name}"
        fields = "".join(f"    {python_name(y)}: {types[y]}\n" for y in types)
        text = f"\nclass {result}(_NamedTuple):\n{fields}"
    parameters = signatures.parameter_list(definition, as_stub=True)
    doc = signatures.docstring_source(definition)
    return f"{text}\ndef {name}({parameters}) -> {result}:\n{doc}\n"


def texts_of(name: str, definitions: dict[str, Definition]) -> tuple[str, str]:
    """Returns the module and its stub."""
    functions, states = _names(definitions), classes.class_names(states_among(definitions))
    values = {"name": name, "exported": sorted([*functions, *states, "lite_delegate"])}
    module = (_DOC + _HEAD).format(**values, preamble=signatures.PREAMBLE, ops=list(definitions))
    module += "".join(f"\n{signatures.dispatching_source(functions[x], x)}\n" for x in functions)
    module += _LITE.format(result="") + "    return _ops.lite_delegate()\n"
    stub = (_DOC + _STUB_HEAD + _LITE).format(**values, result=" -> _Any")
    stub += "".join(map(_declaration, functions, functions.values()))
    if states:
        module, stub = module + _STATES, stub + _STATES.partition("\n_module")[0]
    for each, state in states.items():
        parts = each, definitions[state + CREATE], functions
        module += f"\n\n{classes.class_source(*parts)}"
        stub += f"\n{classes.class_source(*parts, as_stub=True)}"
    return module, stub


def main(stub: str, library: str, name: str) -> None:
    ctypes.CDLL(stub)
    try:
        definitions = definitions_in(ctypes.CDLL(library))
    except ImportError as error:
        sys.exit(str(error))
    print("\0" + json.dumps(texts_of(name, definitions)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # The op's own code may print as it ends.
