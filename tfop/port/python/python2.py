"""Turns Python 2 into Python 3, with fissix."""

from __future__ import annotations

import ast
import functools
import io
import re
import tokenize
import warnings
from typing import Any

from fissix import refactor
from fissix.pgen2.parse import ParseError
from fissix.pgen2.tokenize import TokenError

from tfop.port.python.edits import Edit, around, edited, with_statement
from tfop.project.build_edits import span

# fix_import would make imports relative, and imports.py makes them absolute.
_NOT_WANTED = ("import", "future", "idioms", "ws_comma", "set_literal", "buffer", "sorted")
# Python 3 can read a module that has these, but not run it.
_OLD_NAMES = {
    r"(?<![\w.])xrange\(": ("xrange", "xrange"),
    r"\.iter(items|keys|values)\(\)": ("dict", ""),
    r"\.has_key\(": ("has_key", ""),
    r"(?<![\w.])basestring\b": ("basestring", "basestring"),
    r"(?<![\w.])reduce\(": ("reduce", "reduce"),
    r"(?m)^(import|from) (cPickle|c?StringIO|Queue|ConfigParser)\b": ("imports", ""),
}
_DIVIDE = """

def _divide(a, b):
    \"""Divides as Python 2 did, which rounded a quotient of integers down.\"""
    are_whole = all("int" in str(getattr(x, "dtype", type(x))) for x in (a, b))
    return a // b if are_whole else a / b

"""


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Old strings are full of unknown escapes.
        return ast.parse(source)


@functools.cache
def _tool(*fixers: str) -> Any:
    known = refactor.get_fixers_from_package("fissix.fixes")
    names = {name: name.rpartition(".fix_")[2] for name in known}
    wanted = [x for x in known if (names[x] in fixers if fixers else names[x] not in _NOT_WANTED)]
    return refactor.RefactoringTool(wanted)


def _fixed(text: str, *fixers: str) -> bytes:
    try:
        return str(_tool(*fixers).refactor_string(f"{text}\n", "module"))[:-1].encode()
    except (ParseError, TokenError):
        return text.encode()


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


def as_python3(source: bytes) -> bytes:
    """Returns UTF-8 with no byte order mark. Raises SyntaxError or ValueError if it cannot."""
    text = _as_text(source)
    try:
        tree = parse(text.encode())
    except SyntaxError:
        # To Python 2, a tab was worth up to eight spaces.
        text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(), text)
        return _with_old_division(_fixed(text))
    bound = {
        node.id
        for node in ast.walk(tree)
        if isinstance(getattr(node, "ctx", 0), ast.Store) and isinstance(node, ast.Name)
    }
    bound |= {getattr(node, "name", "") for node in ast.walk(tree)}
    fixers = [
        fixer
        for old, (fixer, name) in _OLD_NAMES.items()
        if re.search(old, text) and not (name and name in bound)
    ]
    return _fixed(text, *fixers) if fixers else text.encode()
