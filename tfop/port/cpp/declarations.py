"""The names that a file declares and their types, from tree-sitter's tree."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from tfop.port.cpp.source import Source, Span

_CPP = Language(tree_sitter_cpp.language())
# These stand where the grammar allows no name.
_DECORATION = re.compile(
    r"__(global|device|host|shared|constant|forceinline|launch_bounds)__|TF_MUST_USE_RESULT"
    r"|EIGEN_\w*(INLINE|FUNC)|\w*(GUARDED_BY|LOCKS_REQUIRED|LOCKS_EXCLUDED|_SAFETY_ANALYSIS)"
)
_DECLARING = {
    "declaration",
    "field_declaration",
    "for_range_loop",
    "function_definition",
    "optional_parameter_declaration",
    "parameter_declaration",
    "type_definition",
}
_WITH_LOCALS = {
    "compound_statement",
    "for_range_loop",
    "for_statement",
    "function_definition",
    "lambda_expression",
}
_NAMES = {"identifier", "field_identifier", "type_identifier"}


@dataclass(eq=False)
class Declaration:
    source: Source
    at: int
    type: Span
    is_alias: bool
    value: Span | None
    # A local name is seen up to a last token, and may hide another of the same name.
    until: int | None = None
    hidden: Declaration | None = None


def _parsable(source: Source, span: Span) -> bytes:
    """Returns the code alone, at the same offsets from the span's start."""
    base = source.tokens[span.first].start
    text = bytearray(b" " * (source.tokens[span.last].end - base))
    at = span.first
    while at <= span.last:
        token = source.tokens[at]
        if token.kind == "word" and _DECORATION.fullmatch(token.text):
            at = source.partner.get(at + 1, at) if source[at + 1] == "(" else at
        elif source.are_together(at, span.first):
            plain = '""' if token.kind == "literal" else token.text
            plain = plain[: len(token.text)]
            offset = token.start - base
            text[offset : offset + len(plain)] = plain.encode("ascii", "replace")
        at += 1
    return bytes(text)


def _name_in(declarator: Node | None) -> Node | None:
    while declarator and declarator.type not in _NAMES:
        declarator = (
            declarator.child_by_field_name("declarator")
            or declarator.child_by_field_name("name")
            or next(iter(declarator.named_children), None)
        )
    return declarator


def _declared(source: Source, code: Span, in_macro: bool) -> Iterator[Declaration]:
    base = source.tokens[code.first].start

    def span(node: Node) -> Span:
        first, after = (
            bisect_left(source.tokens, base + offset, key=lambda token: token.start)
            for offset in (node.start_byte, node.end_byte)
        )
        return Span(first, after - 1)

    tree = Parser(_CPP).parse(_parsable(source, code))
    pending = [(tree.root_node, code.last if in_macro else None)]
    while pending:
        node, until = pending.pop()
        inner = span(node).last if node.type in _WITH_LOCALS else until
        if node.type == "field_declaration_list":
            inner = None
        pending += [(child, inner) for child in node.named_children]
        if node.type == "alias_declaration":
            declarators = node.children_by_field_name("name")
        elif node.type in _DECLARING:
            declarators = node.children_by_field_name("declarator")
        else:
            continue
        if node.type == "for_range_loop":
            until = inner
        elif node.type.endswith("parameter_declaration") and until is None:
            continue  # Its function has no body here.
        is_alias = node.type in ("alias_declaration", "type_definition")
        for declarator in declarators:
            name, of_type = _name_in(declarator), node.child_by_field_name("type")
            if name and of_type and not name.is_missing and not of_type.is_missing:
                value = declarator.child_by_field_name("value")
                initial = span(value) if value else None
                yield Declaration(source, span(name).first, span(of_type), is_alias, initial, until)


class Declarations:
    def __init__(self, source: Source) -> None:
        code = [at for at, token in enumerate(source.tokens) if not token.directive]
        found = list(_declared(source, Span(code[0], code[-1]), in_macro=False)) if code else []
        for macro in source.macros:
            if ";" in source.words(macro.body):
                found += _declared(source, macro.body, in_macro=True)
        # These are members, and what is declared in a namespace.
        self.shared: dict[str, list[Declaration]] = defaultdict(list)
        self._locals: dict[str, list[Declaration]] = defaultdict(list)
        for declaration in sorted(found, key=lambda declaration: declaration.at):
            name = source[declaration.at]
            if declaration.until is None:
                self.shared[name].append(declaration)
            else:
                declaration.hidden = self.local(name, declaration.at)
                self._locals[name].append(declaration)

    def local(self, name: str, at: int) -> Declaration | None:
        candidates = self._locals.get(name, [])
        index = bisect_right(candidates, at, key=lambda declaration: declaration.at)
        found = candidates[index - 1] if index else None
        while found and found.until is not None and found.until < at:
            found = found.hidden
        return found
