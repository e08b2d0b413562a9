"""Gives an author's own calls of tf.load_op_library the version check."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tfop.project.build_edits import span, spliced

_NAME = "_checked_library"
# The function stands alone, as the module may be a script, or lie anywhere in its package.
_HELPER = '''\
def _checked_library(path):
\t"""Returns the build that suits this TensorFlow. If none does, it raises ImportError."""
\timport os
\timport runpy

\tloader = f"{path}.py"  # tfop puts it beside the library.
\treturn runpy.run_path(loader)["choose_library"](path) if os.path.exists(loader) else path
'''
_BOM = b"\xef\xbb\xbf"


def _loading_names(tree: ast.Module) -> set[str]:
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    return {
        "load_op_library",
        *(a.asname or a.name for a in aliases if a.name == "load_op_library"),
    }


def loaded_paths(tree: ast.Module) -> Iterator[ast.expr]:
    """Yields the argument of each call that loads an op library."""
    names = _loading_names(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            function = ast.unparse(node.func)
            if function.rpartition(".")[2] in names or function == "tf.load_library":
                arguments = [*node.args, *(each.value for each in node.keywords if each.arg)]
                yield from (each for each in arguments[:1] if not isinstance(each, ast.Starred))


def _indentation(source: bytes, tree: ast.Module) -> str:
    blocks = (each for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef))
    for first in (each.body[0] for each in blocks if each.body[0].lineno > each.lineno):
        return source.splitlines()[first.lineno - 1][: first.col_offset].decode()
    return "    "


def with_checked_loads(source: bytes) -> bytes:
    """Raises SyntaxError or ValueError for a source that this Python cannot read."""
    if b"load_op_library" not in source and b"load_library" not in source:
        return source
    bom = _BOM if source.startswith(_BOM) else b""
    source = source.removeprefix(_BOM)
    tree = ast.parse(source.decode())
    paths = [each for each in loaded_paths(tree) if not ast.unparse(each).startswith(f"{_NAME}(")]
    if not paths:
        return bom + source
    places = [span(source, path) for path in paths]
    edits = [(p.start, f"{_NAME}(") for p in places] + [(p.stop, ")") for p in places]
    if not any(isinstance(each, ast.FunctionDef) and each.name == _NAME for each in tree.body):
        helper = _HELPER.replace("\t", _indentation(source, tree))
        first = min(path.lineno for path in paths)
        lines = source.splitlines(keepends=True)
        ends = [each.end_lineno or 0 for each in tree.body]
        starts = {each.lineno for each in tree.body if (each.end_lineno or 0) >= first}
        # It follows the last statement that has its lines to itself, or else the first comments.
        after = max((end for end in ends if end < first and end not in starts), default=0)
        while not ends[0] <= after < len(lines) and lines[after].startswith(b"#"):
            after += 1
        gap = "\n" * (2 - min(2, [*map(bytes.strip, lines[after : after + 2])].count(b"")))
        gap_before = "\n\n" if after else ""
        edits.append((len(b"".join(lines[:after])), gap_before + helper + gap))
    for position, text in sorted(edits, key=lambda edit: (-edit[0], "def " in edit[1])):
        source = spliced(source, slice(position, position), text)
    return bom + source
