"""Keeps the shape functions that an old module registers in Python, which TensorFlow ignores."""

from __future__ import annotations

import ast
import re

from tfop.port.python.edits import Edit, around, edited, replacing, with_statement
from tfop.project.build_edits import span
from tfop.project.checked_loads import loaded_paths

_HELPERS = """
_SHAPE_FUNCTIONS = {}


def _register_shape(op_type):
    return lambda function: _SHAPE_FUNCTIONS.setdefault(op_type, function)


def _with_shapes(library):
    \"""Gives each op in a graph the shapes that its registered function returns.\"""
    import functools

    import tensorflow as tf

    def shaping(function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            result = function(*args, **kwargs)
            for first in filter(tf.is_symbolic_tensor, tf.nest.flatten(result)[:1]):
                shapes = _SHAPE_FUNCTIONS.get(first.op.type, lambda op: [])(first.op)
                for output, shape in zip(first.op.outputs, shapes or []):
                    output.set_shape(shape)
            return result

        return call

    for name, value in list(vars(library).items()):
        if getattr(value, "__module__", None) == library.__name__ and name[0].islower():
            setattr(library, name, shaping(value))
    return library

"""


def _registers(node: ast.expr) -> bool:
    return bool(re.match(r"[\w.]*\bRegisterShape\(", ast.unparse(node)))


def upgraded(source: bytes) -> bytes:
    """A module that loads no library has no op to give them to, and so only loses the calls."""
    if b"RegisterShape" not in source:
        return source
    tree, edits = ast.parse(source), list[Edit]()
    paths = set(loaded_paths(tree))
    loads = [x for x in ast.walk(tree) if isinstance(x, ast.Call) and paths.intersection(x.args)]
    is_kept = False
    for node in ast.walk(tree):
        for decorator in filter(_registers, getattr(node, "decorator_list", [])):
            if loads:
                is_kept = True
                edits.append(replacing(source, decorator.func, "_register_shape"))
            else:
                place = span(source, decorator)
                start = source.rfind(b"\n", 0, place.start) + 1
                edits.append((slice(start, source.index(b"\n", place.stop) + 1), ""))
        if isinstance(node, ast.Expr) and _registers(node.value):  # It points to the one in C++.
            edits.append(replacing(source, node, "" if node in tree.body else "pass"))
    if not is_kept:
        return edited(source, edits)
    edits += [edit for each in loads for edit in around(source, each, "_with_shapes(", ")")]
    return with_statement(edited(source, edits), _HELPERS)
