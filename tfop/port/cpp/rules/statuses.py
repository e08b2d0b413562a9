"""`Status` and `StatusOr`, which are now Abseil's."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfop.port.cpp.changes import Advice, Change, Findings, Need, after, before, rename, replace
from tfop.port.cpp.expressions import (
    arguments,
    dereference,
    is_member,
    name_start,
    operand_start,
    qualifier,
    receiver,
)
from tfop.port.cpp.names import Names
from tfop.port.cpp.rules.string_pieces import PIECES
from tfop.port.cpp.source import Source, Span

_CODES = {
    code: code.title().replace("_", "")
    for code in (
        *("ABORTED", "ALREADY_EXISTS", "CANCELLED", "DATA_LOSS", "DEADLINE_EXCEEDED"),
        *("FAILED_PRECONDITION", "INTERNAL", "INVALID_ARGUMENT", "NOT_FOUND", "OK"),
        *("OUT_OF_RANGE", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED"),
        *("UNAVAILABLE", "UNIMPLEMENTED", "UNKNOWN"),
    )
}
_OTHER_NAMESPACES = ("xla::", "port::", "se::port::", "stream_executor::port::")
_STATUS_OR = {f"{namespace}StatusOr" for namespace in ("", "absl::", *_OTHER_NAMESPACES)}
_STATUS = {name.removesuffix("Or") for name in _STATUS_OR}


def _is_status(names: Names, at: int) -> bool:
    return names.source[at] == "Status" and names.is_tensorflows(at, "", "absl::")


def ok(names: Names) -> Findings:
    source = names.source
    for at in source.find("OK"):
        if source[at - 1] == "::" and source.is_word(at - 2):
            first = name_start(source, at)
            is_ours = _is_status(names, at - 2) or names.named_type(Span(first, at - 2)) in _STATUS
            if is_ours:
                yield Change(replace(source, first, at, "absl::OkStatus"))


def _new_code(names: Names, at: int) -> Change:
    source = names.source
    code = f"absl::StatusCode::k{_CODES[source[at]]}"
    return Change(replace(source, name_start(source, at), at, code))


def _is_old_code(names: Names, at: int) -> bool:
    return names.source[at] in _CODES and names.is_tensorflows(at, "error::", "error::Code::")


def _first_arguments(names: Names) -> Iterator[Span]:
    """Looks in `Status(a, b)`, `Status name(a, b)` and the same with braces."""
    source = names.source
    for at in source.find("Status"):
        opener = at + 1 + source.is_word(at + 1)
        if source[opener] in ("(", "{") and source[source.partner.get(opener, at) - 1] != ";":
            given = arguments(source, opener)
            is_function = source[source.partner.get(opener, at) + 1] in ("{", "const")
            if len(given) == 2 and not is_function and _is_status(names, at):
                yield given[0]


def constructors(names: Names) -> Findings:
    source = names.source
    for first, last in _first_arguments(names):
        if source[first] == "static_cast":
            continue
        is_operand = operand_start(source, last) == first
        if is_operand and names.type_of(last) == "error::Code":
            cast = before(source, first, "static_cast<absl::StatusCode>(")
            yield Change(cast, after(source, last, ")"))
            continue
        for at in range(first, last + 1):
            is_compared = {source[name_start(source, at) - 1], source[at + 1]} & {"==", "!="}
            is_direct = source.enclosing[at] == source.enclosing[first]
            if is_direct and not is_compared and _is_old_code(names, at):
                yield _new_code(names, at)


def _is_case_of_status(names: Names, at: int) -> bool:
    source = names.source
    brace = source.enclosing[at]
    if source[name_start(source, at) - 1] != "case" or brace is None:
        return False
    return source.spelling(brace - 4, brace - 1) == "code())" and (
        names.type_of(brace - 6) in (*_STATUS, "")
    )


def _starts_returned_list(source: Source, at: int) -> bool:
    first = name_start(source, at)
    return (source[first - 2], source[first - 1], source[at + 1]) == ("return", "{", ",")


def codes(names: Names) -> Findings:
    """A comparison with the old enum still compiles, so it stays."""
    source = names.source
    for at in source.find(*_CODES):
        if names.is_tensorflows(at, "errors::Code::") or (
            _is_old_code(names, at) and _is_case_of_status(names, at)
        ):
            yield _new_code(names, at)
        elif _is_old_code(names, at) and _starts_returned_list(source, at):
            yield Advice(
                at, f"If this makes a Status, use absl::StatusCode::k{_CODES[source[at]]}."
            )
    for at, closer in source.calls("code"):
        status = receiver(source, at)
        if status and source[status.first - 1] == "=" and source[closer + 1] == ";":
            is_status = names.type_of(status.last) in _STATUS
            if is_status and names.type_of(status.first - 2) == "error::Code":
                cast = f"static_cast<{names.spell('error::Code', at)}>("
                yield Change(before(source, status.first, cast), after(source, closer, ")"))


def predicates(names: Names) -> Findings:
    source = names.source
    for at in source.find(*(f"Is{name}" for name in _CODES.values() if name != "Ok")):
        if names.is_tensorflows(at, "errors::"):
            yield Change(replace(source, name_start(source, at), at, f"absl::{source[at]}"))


def _initializes_a_view(names: Names, first: int, last: int) -> bool:
    source = names.source
    is_whole = source[first - 1] == "=" and source[last + 1] == ";"
    return is_whole and names.type_of(first - 2) in PIECES


def messages(names: Names) -> Findings:
    """`message()` gives a view, where `error_message()` gave a string."""
    source = names.source
    for at, closer in source.calls("error_message"):
        status = receiver(source, at)
        if not is_member(source, at) or closer != at + 2:
            continue
        known = names.type_of(at - 2)
        if known and known not in _STATUS:
            continue
        # Protocol buffers often have a field of this name.
        is_likely = bool(re.fullmatch(r"(?i)s|st|\w*status_?", source[at - 2]))
        is_likely = is_likely or f"{source[at - 2]}.ok()" in source.text
        if not status or not (known or (is_likely and not names.defines("error_message"))):
            yield Advice(at, "If this is a Status, use std::string(status.message()).")
        elif source.spelling(closer + 1, closer + 4) == ".c_str()":
            # A temporary string's pointer would dangle.
            call = "absl::StatusMessageAsCStr(" + dereference(source, at)
            yield Change(
                before(source, status.first, call), replace(source, at - 1, closer + 4, ")")
            )
        elif _initializes_a_view(names, status.first, closer) or (
            source[status.first - 1] == "<<" and source[closer + 1] in ("<<", ";")
        ):
            yield Change(rename(source, at, "message"))
        else:
            copy = before(source, status.first, "std::string(")
            yield Change(copy, replace(source, at, closer, "message())"))


def values(names: Names) -> Findings:
    source = names.source
    for at, _ in source.calls("ValueOrDie", "ConsumeValueOrDie"):
        if not is_member(source, at):
            continue
        known = names.type_of(at - 2)
        is_foreign = known.startswith("own ") or ("::" in known and not known.startswith("std::"))
        if known not in _STATUS_OR and is_foreign:
            continue
        if known not in _STATUS_OR and names.defines(source[at]):
            yield Advice(at, f"If this is TensorFlow's StatusOr, use value() for {source[at]}().")
        elif source[at] == "ValueOrDie":
            yield Change(rename(source, at, "value"))
        elif holder := receiver(source, at):
            move = before(source, holder.first, "std::move(" + dereference(source, at))
            yield Change(move, replace(source, at - 1, at, ").value"), needs=Need("<utility>", at))
        else:
            yield Advice(at, "ConsumeValueOrDie() is gone. Use std::move(result).value().")


def other_namespaces(names: Names) -> Findings:
    source = names.source
    for at in source.find("Status", "StatusOr"):
        if qualifier(source, at) and names.is_tensorflows(at, *_OTHER_NAMESPACES):
            header = Need(f'"absl/status/{source[at].lower()}.h"', at)
            new = replace(source, name_start(source, at), at, f"absl::{source[at]}")
            yield Change(new, needs=header)
