"""Finds the function that a token is in."""

from __future__ import annotations

from typing import NamedTuple

from tfop.port.cpp.source import Source, Span

_AFTER_PARAMETERS = ("const", "final", "noexcept", "override")


class Function(NamedTuple):
    name: int
    parameters: Span
    body: Span


def _with_body(source: Source, brace: int) -> Function | None:
    closer = brace - 1
    while source[closer] in _AFTER_PARAMETERS:
        closer -= 1
    if (
        source[brace] != "{"
        or source[closer] != ")"
        or not {brace, closer} <= source.partner.keys()
    ):
        return None
    opener = source.partner[closer]
    name = opener - 3 if source[opener - 3] == "operator" else opener - 1
    return Function(name, Span(opener, closer), Span(brace, source.partner[brace]))


def function_around(source: Source, at: int) -> Function | None:
    """Takes the outermost, as a loop, a lambda and a macro's block look like functions too."""
    found, opener = None, source.enclosing[at]
    while opener is not None:
        if source.are_together(opener, at):
            found = _with_body(source, opener) or found
        opener = source.enclosing[opener]
    return found


def runs_on_the_gpu(source: Source, function: Function) -> bool:
    at = function.name
    while source[at] not in (";", "{", "}", "") and source.are_together(at, function.name):
        if source[at] in ("__global__", "__device__"):
            return True
        at -= 1
    return False
