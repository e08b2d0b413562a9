"""Corrects the Python functions that TensorFlow writes for a library's ops.

TensorFlow stumbles over names that are keywords, cuts a float's default to six digits, and takes
each byte of a string's default for a character.
"""

from __future__ import annotations

import ast
import hashlib
import importlib.machinery
import inspect
import keyword
import re
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from ..attributes import python_name, readable
from ..records import Build
from ..signatures import PREAMBLE, literal
from . import internals


def names_in(module: ModuleType, ops: Iterable[str]) -> dict[str, list[str]]:
    """Finds the two functions that each op has, such as my_op and MyOp."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    by_letters: dict[str, list[str]] = {}
    for name, value in vars(module).items():
        if isinstance(value, FunctionType):
            by_letters.setdefault(letters(name), []).append(name)
    return {op: by_letters.get(letters(op), []) for op in ops}


def corrected(module: ModuleType, build: Build) -> ModuleType:
    """Returns the module of tf.load_op_library if it is right, and a new one otherwise."""
    defaults = {op: _exact_defaults(op) for op in build.ops}
    found = names_in(module, build.ops).items()
    if all(names and _has_defaults(vars(module)[names[0]], defaults[op]) for op, names in found):
        return module
    source = PREAMBLE + "".join(
        _with_defaults(_source_without_keywords(op), defaults[op]) for op in defaults
    )
    name = hashlib.sha256(source.encode()).hexdigest()
    if name not in sys.modules:
        new = ModuleType(name)
        new.__spec__ = importlib.machinery.ModuleSpec(name, None)
        # tfop.testing makes the same module in its other processes from _SOURCE.
        vars(new).update(_IS_TENSORFLOW_PLUGIN=True, _SOURCE=source)
        exec(source, vars(new))
        sys.modules[name] = new
    if module.__name__ in sys.modules:  # An author's own tf.load_op_library finds it there.
        sys.modules[module.__name__] = sys.modules[name]
    return sys.modules[name]


def _exact_defaults(op: str) -> dict[str, Any]:
    """Returns the defaults of the op's floats and strings, by the names of their parameters."""
    defaults = {}
    for attr in internals.definition(op).attr:
        kind, is_list = attr.type.removeprefix("list(").strip(")"), attr.type.startswith("list")
        if attr.HasField("default_value") and kind in ("float", "string"):
            stored = getattr(attr.default_value.list if is_list else attr.default_value, kind[0])
            items = [readable(kind, each) for each in (stored if is_list else [stored])]
            defaults[python_name(attr.name)] = items if is_list else items[0]
    return defaults


def _as_floats(value: Any) -> Any:
    """TensorFlow writes the float 1 as an integer."""
    if isinstance(value, list):
        return list(map(_as_floats, value))
    return float(value) if isinstance(value, int) else value


def _has_defaults(function: FunctionType, defaults: dict[str, Any]) -> bool:
    found = inspect.signature(function).parameters if defaults else {}
    return all(
        name in found and literal(_as_floats(found[name].default)) == literal(value)
        for name, value in defaults.items()
    )


def _source_without_keywords(op: str) -> str:
    """TensorFlow's generator skips an op named as a keyword of Python 2, and knows no later one."""
    if "\ndef " not in (source := internals.python_source(op, name=op)):
        source = re.sub(rf"\b{op}_\b", op, internals.python_source(op, name=f"{op}_"))
    for name in filter(keyword.iskeyword, (attr.name for attr in internals.definition(op).attr)):
        source = re.sub(rf'("{name}",\s+{name})\b', r"\1_", source)
        source = re.sub(rf"\b{name}={name}\b", f"{name}_={name}_", source)
    return re.sub(r'(?<!")\b(async|await|nonlocal)\b(?!")', r"\1_", source)


def _with_defaults(source: str, defaults: dict[str, Any]) -> str:
    """A default stands in the signature, and again where the argument is None."""
    tree = ast.parse(source)
    for function in (each for each in tree.body if isinstance(each, ast.FunctionDef)):
        names = [each.arg for each in function.args.args]
        for name in filter(names.__contains__, defaults):
            exact = literal(defaults[name])
            if -(place := names.index(name) - len(names)) <= len(function.args.defaults):
                function.args.defaults[place] = ast.parse(exact, mode="eval").body
            after_docstring = int(ast.get_docstring(function) is not None)
            check = ast.parse(f"if {name} is None: {name} = {exact}").body[0]
            function.body.insert(after_docstring, check)
    return ast.unparse(tree) + "\n"
