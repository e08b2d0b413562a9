"""Turns Python 2 into Python 3, with fissix."""

from __future__ import annotations

import ast
import functools
import io
import re
import tokenize
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fissix import refactor
from fissix.pgen2.parse import ParseError
from fissix.pgen2.tokenize import TokenError, generate_tokens

from tfop.port.python.edits import Edit, around, bound_variables, edited, with_statement
from tfop.project.build_edits import span, text_of

# fix_import would make imports relative, and imports.py makes them absolute.
_NOT_WANTED = {"import", "future", "idioms", "ws_comma", "set_literal", "buffer", "sorted"}
_OF_NAMES = {"apply", "basestring", "filter", "input", "intern", "long", "map", "raw_input"}
_OF_NAMES |= {"reduce", "unicode", "xrange", "zip"}
# Python 3 can read a module that has these, but not run it. Each maps to its fixer.
_ONLY_IN_2 = {r"(?<![\w.])xrange\(": "xrange", r"\.has_key\(": "has_key"}
# A module that has these may be for both versions.
_OLD_NAMES = {
    r"\.iter(items|keys|values)\(\)": "dict",
    r"(?<![\w.])basestring\b": "basestring",
    r"(?<![\w.])reduce\(": "reduce",
    r"(?m)^(import|from) (cPickle|c?StringIO|Queue|ConfigParser)\b": "imports",
}
# These mean something else in Python 3, and no fixer knows them.
_CHANGED = re.compile(rb"""(?<![\w.])(round\(|cmp[=(])|def __(r?div|cmp)__|code\(["']hex""")
_DIVIDE = '''

def _divide(a, b, in_place=False):
    """Divides as Python 2 did, which rounded a quotient of integers down."""
    import operator

    is_whole = all(isinstance(x, int) or "int" in str(getattr(x, "dtype", "")) for x in (a, b))
    return getattr(operator, "i" * in_place + ("floordiv" if is_whole else "truediv"))(a, b)

'''


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old strings are full of unknown escapes.
        return ast.parse(source)


@functools.cache
def _tool(fixers: frozenset[str]) -> Any:
    return refactor.RefactoringTool([f"fissix.fixes.fix_{name}" for name in sorted(fixers)])


def _fixed(text: str, fixers: Iterable[str]) -> bytes:
    try:
        return str(_tool(frozenset(fixers)).refactor_string(f"{text}\n", "module"))[:-1].encode()
    except (ParseError, TokenError):
        return text.encode()


def _own_names(tree: ast.Module) -> set[str]:
    """A fixer such as `long` would rename the module's own variable of that name too."""
    return bound_variables(tree) | {getattr(node, "name", "") for node in ast.walk(tree)}


def _with_spaces(text: str) -> str:
    """To Python 2, a tab was worth up to eight spaces. One in a string stays."""
    lines, in_strings = io.StringIO(text, newline="").readlines(), set[int]()
    with suppress(TokenError, IndentationError):
        for _, _, (first, _), (last, _), _ in generate_tokens(iter(lines).__next__):
            in_strings.update(range(first, last))
    return "".join(
        line if number in in_strings else re.sub(r"^[ \t]+", lambda x: x[0].expandtabs(), line)
        for number, line in enumerate(lines)
    )


def _is_float(node: ast.expr) -> bool:
    text = ast.unparse(node)
    is_simple = isinstance(node, ast.Constant | ast.Call)
    return is_simple and bool(re.match(r"\d*\.\d|\d+e|(np\.|numpy\.)?float\d*\(", text))


def _with_old_division(source: bytes) -> bytes:
    tree = parse(source)
    if re.search(rb"from __future__ import.*division", source):
        return source
    edits: list[Edit] = []
    for node in ast.walk(tree):
        match node:
            case ast.AugAssign(target, ast.Div(), value) if not _is_float(value):
                start, stop = span(source, target).stop, span(source, node).stop
                sign = re.compile(rb"/= *").search(source, start, stop)
                assert sign
                edits.append((slice(*sign.span()), f"= _divide({text_of(source, target)}, "))
                edits.append((slice(stop, stop), ", in_place=True)"))
            case ast.BinOp(left, ast.Div(), right) if not (_is_float(left) or _is_float(right)):
                start, stop = span(source, left).stop, span(source, right).start
                sign = re.compile(rb" */ *").search(source, start, stop)
                assert sign
                edits += [*around(source, node, "_divide(", ")"), (slice(*sign.span()), ", ")]
    return with_statement(edited(source, edits), _DIVIDE) if edits else source


def _as_text(source: bytes) -> str:
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    text = source.decode(encoding)
    if encoding.startswith("utf-8"):
        return text
    return re.sub(r"(coding[:=][ \t]*)[-\w.]+", r"\1utf-8", text, count=1)


def _is_python_2(text: str) -> bool:
    try:
        own = _own_names(parse(text.encode()))
    except SyntaxError:
        return True
    return any(re.search(old, text) and name not in own for old, name in _ONLY_IN_2.items())


def as_python3(source: bytes) -> bytes:
    """Returns UTF-8 with no byte order mark. Raises SyntaxError or ValueError if it cannot."""
    if not _is_python_2(text := _as_text(source)):
        fixers = {fixer for old, fixer in _OLD_NAMES.items() if re.search(old, text)}
        return _fixed(text, fixers - _own_names(parse(text.encode()))) if fixers else text.encode()
    text, fixers = _with_spaces(text), {*refactor.get_all_fix_names("fissix.fixes")} - _NOT_WANTED
    own = _own_names(parse(_fixed(text, fixers - _OF_NAMES)))
    return _with_old_division(_fixed(text, fixers - (_OF_NAMES & own)))


def lines_that_change(old: bytes, new: bytes) -> list[int]:
    """Finds the lines of the new text whose meaning a conversion cannot keep."""
    lines = enumerate(new.splitlines(), 1) if _is_python_2(_as_text(old)) else ()
    return [number for number, line in lines if _CHANGED.search(line.partition(b"#")[0])]
