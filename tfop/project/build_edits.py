"""Edits BUILD files as buildifier would lay them out, and leaves the rest of their text alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from tfop.project.build_file import BuildFile

# buildifier sorts arguments by these ranks, and then by name.
_RANKS = {"name": -3, "srcs": -2, "hdrs": -1, "deps": 1}


def span(source: bytes, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> slice:
    starts = [0, *(match.end() for match in re.finditer(rb"\r\n|\r|\n", source))]
    end = starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
    return slice(starts[node.lineno - 1] + node.col_offset, end)


def text_of(source: bytes, node: ast.expr | ast.stmt | ast.keyword | ast.alias) -> str:
    return source[span(source, node)].decode().replace("\r\n", "\n")


def spliced(source: bytes, place: slice, text: str) -> bytes:
    """Appends the text with the line ends that the file has."""
    text = text.replace("\n", "\r\n") if b"\r\n" in source else text
    return source[: place.start] + text.encode() + source[place.stop :]


def rendered(labels: Sequence[str]) -> str:
    if len(labels) < 2:
        return "[" + "".join(f'"{label}"' for label in labels) + "]"
    ordered = sorted(labels, key=lambda label: (label[0] != ":", re.split("[.:]", label)))
    return "[\n" + "".join(f'        "{label}",\n' for label in ordered) + "    ]"


def extended(text: str, add: Sequence[str]) -> str:
    """`text` is any expression that gives a list."""
    node = ast.parse(f"({text})", mode="eval").body
    if isinstance(node, ast.List) and not re.search(r"[#\\]", text):
        labels = [each.value for each in node.elts if isinstance(each, ast.Constant)]
        if len(labels) == len(node.elts):
            return rendered([*dict.fromkeys([*map(str, labels), *add])])
    if isinstance(node, ast.List):  # Its comments stay where they are.
        return "[" + "".join(f'\n        "{label}",' for label in add) + text[1:]
    return f"{rendered(add)} + ({text})" if add else text


def with_argument(file: BuildFile, call: ast.Call, name: str, value: str) -> bytes:
    def order(argument: str | None) -> tuple[int, str]:
        return _RANKS.get(argument or "", 0), argument or ""

    earlier = [each for each in call.keywords if order(each.arg) < order(name)]
    before = (earlier or call.keywords)[-1]
    gap = " " if call.lineno == before.lineno else "\n    "
    end = span(file.source, before).stop
    if comment := re.match(rb"\s*,[ \t]*#[^\r\n]*", file.source[end:]):  # It stays with its line.
        end += comment.end()
        return spliced(file.source, slice(end, end), f"\n    {name} = {value},")
    return spliced(file.source, slice(end, end), f",{gap}{name} = {value}")


def with_labels(file: BuildFile, call: ast.Call, argument: str, labels: Sequence[str]) -> bytes:
    if (node := file.arguments(call).get(argument)) is None:
        return with_argument(file, call, argument, rendered(labels))
    return spliced(
        file.source, span(file.source, node), extended(text_of(file.source, node), labels)
    )


def _loads(file: BuildFile) -> dict[str, ast.Call]:
    return {file.string(call.args[0]): call for call in file.calls("load") if call.args}


def _with_load(file: BuildFile, module: str, load: ast.Call) -> bytes:
    loads = _loads(file)
    if present := loads.get(module):
        # `load` is no part of the file, so the file cannot evaluate its arguments.
        symbols = sorted(
            {*map(file.string, present.args[1:]), *map(ast.literal_eval, load.args[1:])}
        )
        words = [f'"{word}"' for word in (module, *symbols)]
        words += [text_of(file.source, each) for each in present.keywords]
        return spliced(file.source, span(file.source, present), f"load({', '.join(words)})")
    line = ast.unparse(load).replace("'", '"')
    # Other repositories come first.
    later = [c for m, c in loads.items() if (m[0] != "@", m) > (module[0] != "@", module)]
    if loads and not later:
        end = span(file.source, [*loads.values()][-1]).stop
        return spliced(file.source, slice(end, end), f"\n{line}")
    if not loads and ast.get_docstring(file.tree):
        end = span(file.source, file.tree.body[0]).stop
        return spliced(file.source, slice(end, end), f"\n\n{line}")
    start = span(file.source, later[0]).start if later else 0
    return spliced(file.source, slice(start, start), line + ("\n" if later else "\n\n"))


def with_load(file: BuildFile, module: str, symbols: Sequence[str]) -> bytes:
    load = ast.Call(ast.Name("load"), [ast.Constant(each) for each in (module, *symbols)], [])
    return _with_load(file, module, load)


def without(source: bytes, items: Sequence[ast.expr]) -> bytes:
    """Removes items of lists, each with its comma, and with its line if nothing else is on it."""
    for place in sorted((span(source, item) for item in items), key=lambda each: -each.start):
        head, tail = source[: place.start], re.sub(rb"\A\s*,[ \t]*", b"", source[place.stop :])
        if head.rstrip(b" \t").endswith(b"\n") and tail.startswith((b"\r\n", b"\n")):
            head, tail = head.rstrip(b" \t"), tail.partition(b"\n")[2]
        elif tail.startswith(b"]"):
            head = head.removesuffix(b", ")
        source = head + tail
    return source


def merged(path: Path, source: bytes, addition: bytes) -> bytes:
    """Adds the statements of one BUILD file to another, and repeats no load or constant."""
    added, rest = BuildFile(path, source=addition), addition
    present = {ast.dump(each) for each in BuildFile(path, source=source).tree.body}
    for module, load in _loads(added).items():
        source = _with_load(BuildFile(path, source=source), module, load)
    for statement in reversed(added.tree.body):
        if ast.dump(statement) in present or ast.unparse(statement).startswith("load("):
            rest = spliced(rest, span(addition, statement), "")
    source = source.rstrip()
    text = re.sub(r"\n{3,}", "\n\n", rest.decode()).strip()
    return spliced(source, slice(len(source), len(source)), f"\n\n{text}\n")
