"""Reads and edits an old library's setup.py, and runs none of it."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tfop.base.errors import UserError
from tfop.port import old_requirements
from tfop.port.statements import changed_by, split_by_need, without_statements
from tfop.project.build_edits import span, spliced, without

_FINDS_TENSORFLOW = re.compile(rb"(?m)^[^#\n]*(import tensorflow|from tensorflow\b|tf\.sysconfig)")
_RUNS_A_BUILD = re.compile(rb"""["'](cmake|make|bazel|nvcc|g\+\+)[ "']""")
_STARTS_A_PROGRAM = re.compile(r"(.*\.)?(system|call|check_call|check_output|run|Popen|spawn)")
# These arguments of setup() compile, and these values do nothing. To setuptools, an
# empty ext_modules still means that it is not to look for packages by itself.
_COMPILING = {"ext_modules": "[]", "libraries": "[]", "cmdclass": "{}", "distclass": "None"}


@dataclass(frozen=True)
class Metadata:
    name: str | None = None
    version: str | None = None
    requirements: list[str] = field(default_factory=list)


def _tree(source: bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError) as error:
        raise UserError(f"setup.py is not Python 3 ({error}). Mend it, and try again.") from None


def _setup_calls(tree: ast.AST) -> list[ast.Call]:
    nodes = list(ast.walk(tree))
    names = {"setup", *(n.asname for n in nodes if isinstance(n, ast.alias) and n.name == "setup")}
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in names]


def _setup_call(tree: ast.AST) -> ast.Call | None:
    """Of several calls, only running the script could tell which one counts."""
    return calls[0] if len(calls := _setup_calls(tree)) == 1 else None


def compiles_ops(source: bytes) -> bool:
    return bool(_FINDS_TENSORFLOW.search(source) or _RUNS_A_BUILD.search(source))


def without_stub(source: bytes) -> bytes:
    """custom-op's script made an empty stub.cc, only to have the wheel tagged as a binary one."""
    lists = (node for node in ast.walk(_tree(source)) if isinstance(node, ast.List))
    items = (item for each in lists for item in each.elts if isinstance(item, ast.Call))
    return without(source, [item for item in items if "['stub.cc']" in ast.unparse(item)])


def calls_setup(source: bytes) -> bool:
    return bool(_setup_calls(_tree(source)))


def _constants(tree: ast.Module, call: ast.Call) -> dict[str | None, Any]:
    """Finds the arguments that are constants, or variables that only ever hold one."""
    statements, given = [n for n in ast.walk(tree) if isinstance(n, ast.stmt)], {}
    for each in call.keywords:
        value = each.value
        if isinstance(value, ast.Name):
            match [s for s in statements if value.id in changed_by(s)]:
                case [ast.Assign([ast.Name()], constant)]:
                    value = constant
        with suppress(ValueError, TypeError):
            given[each.arg] = ast.literal_eval(value)
    return given


def metadata(source: bytes) -> tuple[Metadata, bool]:
    """Returns what it states as constants, and whether that is all it says of the package."""
    if not (call := _setup_call(tree := _tree(source))):
        return Metadata(), not _setup_calls(tree)
    given = _constants(tree, call)
    name, version, listed = (given.get(key) for key in ("name", "version", "install_requires"))
    requirements = list(map(str, listed)) if isinstance(listed, list | tuple) else []
    read = given.keys() & {"name", "version", "install_requires"}
    if isinstance(listed, str):
        read.remove("install_requires")
    is_all = all(each.arg in read or each.arg in _COMPILING for each in call.keywords)
    return Metadata(name and str(name), version and str(version), requirements), is_all


def with_pins_lifted(source: bytes) -> bytes:
    """It also removes a requirement for the TensorFlow that builds."""
    lists = (node for node in ast.walk(_tree(source)) if isinstance(node, ast.List))
    items = [item for each in lists for item in each.elts]
    for item in sorted(items, key=lambda each: (-each.lineno, -each.col_offset)):
        match item:
            case ast.Constant(str(text)) if (new := old_requirements.lifted(text)) != text:
                source = (
                    spliced(source, span(source, item), repr(new))
                    if new
                    else without(source, [item])
                )
            case ast.Call() | ast.JoinedStr() | ast.BinOp() if re.match(
                r"f?'tensorflow(-[cg]pu)? *[=~<>]", ast.unparse(item)
            ):
                source = without(source, [item])
    return source


def _builds(statement: ast.stmt) -> bool:
    def builds(node: ast.AST) -> bool:
        match node:
            case ast.Import(aliases):
                return any(each.name.partition(".")[0] == "tensorflow" for each in aliases)
            case ast.ImportFrom(module):
                return str(module).partition(".")[0] == "tensorflow"
            case ast.Call(function) if _STARTS_A_PROGRAM.fullmatch(ast.unparse(function)):
                return bool(_RUNS_A_BUILD.search(ast.unparse(node).encode()))
        return False

    return any(map(builds, ast.walk(statement)))


def _without_compiling_arguments(source: bytes) -> bytes:
    """They may stand in setup() itself, or in a dictionary that it is given."""
    values: list[tuple[object, ast.expr]] = []
    call = _setup_call(tree := _tree(source))
    for node in ast.walk(tree):
        match node:
            case ast.Call(function, _, keywords) if node is call or re.fullmatch(
                r"dict|.*\.update", ast.unparse(function)
            ):
                values += [(each.arg, each.value) for each in keywords]
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                values += [(key.value, v) for key, v in pairs if isinstance(key, ast.Constant)]
            case ast.Assign([ast.Subscript(_, ast.Constant(key))], value):
                values.append((key, value))
    places = [(span(source, v), _COMPILING[str(key)]) for key, v in values if key in _COMPILING]
    outermost = [
        (place, text)
        for place, text in places
        if not any(other.start < place.start < other.stop for other, _ in places)
    ]
    for place, text in sorted(outermost, key=lambda each: -each[0].start):
        source = spliced(source, place, text)
    return source


def of_constants(arguments: dict[str, object], tensorflow: str) -> bytes:
    """Writes a setup.py from what the old one gave, when run with that version of TensorFlow."""
    lines = [f"    {key}={value!r},\n" for key, value in arguments.items() if key not in _COMPILING]
    source = with_pins_lifted(
        f"from setuptools import setup\n\nsetup(\n{''.join(lines)})\n".encode()
    )
    if tied := re.search(rf"(\w+)=.*{re.escape(tensorflow)}", source.decode()):
        raise UserError(
            f"In setup.py, {tied[1]} depends on TensorFlow's version, but one wheel serves many "
            "versions. Write it without that, and port again."
        )
    return source


def without_building(source: bytes) -> bytes | None:
    """Keeps the call of setup(), and the statements that what it says of the package needs.

    Returns None if one of those needs TensorFlow or runs a build.
    """
    source = _without_compiling_arguments(source)
    source = source.replace(b"from skbuild import setup", b"from setuptools import setup")
    tree = _tree(source)
    if not (call := _setup_call(tree)):
        return None
    needed, unused = split_by_need(tree, call, _builds)
    if any(map(_builds, needed)):
        return None
    return without_statements(source, unused)
