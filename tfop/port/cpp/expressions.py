"""Reads the few tokens around a name. This works in a macro's body too, which has no tree."""

from __future__ import annotations

from itertools import pairwise

from tfop.port.cpp.source import Source, Span

_KEYWORDS = {
    *("and", "case", "class", "const", "constexpr", "delete", "do", "else", "for", "if", "inline"),
    *("namespace", "new", "not", "or", "return", "static", "struct", "switch", "template"),
    *("throw", "typedef", "typename", "using", "virtual", "while"),
}
# A search for a template's other bracket gives up after so many tokens, to keep the time linear.
_LONGEST_TEMPLATE = 64


def is_name(source: Source, at: int, *, beside: int) -> bool:
    if not (source.is_word(at) and source.are_together(at, beside)) or source[at] in _KEYWORDS:
        return False
    directive = source.tokens[at].directive
    return directive is None or at > directive.first + 2


def other_angle(source: Source, at: int) -> int | None:
    """Finds the `>` for a `<`, or the reverse, if they can hold template arguments."""
    step = 1 if source[at] == "<" else -1
    depth = 0
    for _ in range(_LONGEST_TEMPLATE):
        depth += {"<": step, ">": -step}.get(source[at], 0)
        if depth == 0:
            return at
        if source[at] == ("(" if step > 0 else ")") and at in source.partner:
            at = source.partner[at]
        elif source[at] in ("", ";", "{", "}", "(", ")", "&&", "||"):
            break
        at += step
    return None


def name_start(source: Source, at: int) -> int:
    """Finds where `::a::b::name` starts."""
    while source[at - 1] == "::":
        if not is_name(source, at - 2, beside=at):
            return at - 1
        at -= 2
    return at


def qualifier(source: Source, at: int) -> str:
    """Gives `a::b::` for `::a::b::name`."""
    return source.spelling(name_start(source, at), at - 1).removeprefix("::")


def is_member(source: Source, at: int) -> bool:
    return source[at - 2 if source[at - 1] == "template" else at - 1] in (".", "->")


def _ends_macro_parameters(source: Source, at: int) -> bool:
    directive = source.tokens[at].directive
    return (
        directive is not None
        and source.partner.get(at) == directive.first + 3
        and (source.tokens[directive.first + 2].end == source.tokens[directive.first + 3].start)
    )


def _ends_operand(source: Source, at: int, *, beside: int) -> bool:
    if not source.are_together(at, beside):
        return False
    if source[at] == ">":
        opener = other_angle(source, at)
        return opener is not None and is_name(source, opener - 1, beside=at)
    if source[at] == ")" and at in source.partner:
        is_condition = source[source.partner[at] - 1] in ("if", "for", "while")
        return not is_condition and not _ends_macro_parameters(source, at)
    return source[at] == "]" or is_name(source, at, beside=beside)


def operand_start(source: Source, last: int) -> int | None:
    """Finds where a chain such as `a.b<T>(c)[d]->e` starts."""
    at: int | None = last
    while at is not None:
        if source[at] in (")", "]", "}", ">"):
            at = other_angle(source, at) if source[at] == ">" else source.partner.get(at)
            if at is None or not _ends_operand(source, at - 1, beside=at):
                return at if at is not None and source[at] == "(" else None
            at -= 1
        elif not source.is_word(at):
            return None
        else:
            at = name_start(source, at)
            if source[at - 1] == "template":
                at -= 1
            if source[at] == "::" and source[at - 1] == ">":
                at -= 1
            elif source[at - 1] in (".", "->", "##"):
                at -= 2
            else:
                return at
    return None


def receiver(source: Source, method: int) -> Span | None:
    """Finds the `x` of `x.method` or `x->method`."""
    if source[method - 1] not in (".", "->"):
        return None
    first = operand_start(source, method - 2)
    return None if first is None else Span(first, method - 2)


def dereference(source: Source, method: int) -> str:
    """Gives what must stand before the receiver, to make it an object and not a pointer."""
    return "*" if source[method - 1] == "->" else ""


def arguments(source: Source, opener: int) -> list[Span]:
    closer = source.partner.get(opener, opener)
    found = []
    first = at = opener + 1
    while at < closer:
        if source[at] == ",":
            found.append(Span(first, at - 1))
            first = at + 1
        elif source[at] == "<":
            other = other_angle(source, at)
            if other is not None and source[other + 1] in ("::", "(", "{"):
                at = other
        at = max(at, source.partner.get(at, at)) + 1
    return [*found, Span(first, closer - 1)] if first < closer else found


def template_arguments(source: Source, angle: int) -> list[Span]:
    closer = other_angle(source, angle) if source[angle] == "<" else None
    if closer is None:
        return []
    ends = [at for at in range(angle, closer + 1) if source[at] in ("<", ",", ">")]
    return [Span(a + 1, b - 1) for a, b in pairwise(ends) if b > a + 1]
