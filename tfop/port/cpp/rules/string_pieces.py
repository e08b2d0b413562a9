"""The methods that `StringPiece` lost when it became a `string_view`."""

from __future__ import annotations

from tfop.port.cpp.changes import Advice, Change, Findings, Need, before, replace
from tfop.port.cpp.expressions import dereference, is_member, receiver
from tfop.port.cpp.names import Names

PIECES = ("StringPiece", "absl::string_view")
_SEARCHES = {
    "starts_with": "absl::StartsWith",
    "ends_with": "absl::EndsWith",
    "contains": "absl::StrContains",
    "Consume": "absl::ConsumePrefix",
}


def to_string(names: Names) -> Findings:
    source = names.source
    for at, closer in source.calls("ToString"):
        piece = receiver(source, at)
        if piece and closer == at + 2 and names.type_of(piece.last) in PIECES:
            copy = before(source, piece.first, "std::string(" + dereference(source, at))
            yield Change(copy, replace(source, at - 1, closer, ")"))


def searches(names: Names) -> Findings:
    source = names.source
    for at, _ in source.calls(*_SEARCHES):
        if not is_member(source, at):
            continue
        method, function = source[at], _SEARCHES[source[at]]
        piece, known = receiver(source, at), names.type_of(at - 2)
        if piece and known in PIECES:
            if method == "Consume":
                prefix, header = "" if source[at - 1] == "->" else "&", '"absl/strings/strip.h"'
            else:
                prefix, header = dereference(source, at), '"absl/strings/match.h"'
            call = before(source, piece.first, f"{function}({prefix}")
            yield Change(call, replace(source, at - 1, at + 1, ", "), needs=Need(header, at))
        elif not known and method.endswith("_with") and not names.defines(method):
            yield Advice(at, f"If this is a StringPiece, use {function}(piece, text).")
