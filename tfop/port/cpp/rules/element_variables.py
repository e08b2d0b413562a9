"""Variables and literals whose type had to match the old `string` or `int64`."""

from __future__ import annotations

import re

from tfop.port.cpp.changes import Advice, Change, Findings, after
from tfop.port.cpp.expressions import (
    arguments,
    other_angle,
    qualifier,
    template_arguments,
)
from tfop.port.cpp.names import Names
from tfop.port.cpp.rules.element_types import METHODS, new_type, plain_type, retyped
from tfop.port.cpp.source import Source


def _element_of(names: Names, last: int, depth: int = 0) -> str | None:
    """Gives the element type of `t.flat<T>()`, or of a variable that holds that."""
    source = names.source
    if source[last] == ")" and source[angle := source.partner.get(last, 0) - 1] == ">":
        opener = other_angle(source, angle)
        if opener is not None and source[opener - 1] in METHODS:
            given = template_arguments(source, opener)
            return (new_type(names, given[0]) or plain_type(names, given[0])) if given else None
    elif source.is_word(last) and depth == 0:
        variable = names.declaration(last)
        if variable and variable.value and variable.source is source:
            return _element_of(names, variable.value.last, depth + 1)
    return None


def pointers_to_elements(names: Names) -> Findings:
    """Mends `long long* p = t.flat<int64>().data()` and `string& s = t.vec<string>()(0)`."""
    source = names.source
    for equals in source.find("="):
        is_address = source[equals + 1] == "&"
        if source[equals - 2] not in ("*", "&") or not source.has(*METHODS):
            continue
        variable = names.declaration(equals - 1) if source.is_word(equals - 1) else None
        if not (variable and variable.value and variable.source is source):
            continue
        last = variable.value.last
        if variable.at != equals - 1 or source[last] != ")" or last not in source.partner:
            continue
        # A const reference can bind to a converted copy.
        if source[equals - 2] == "&" and source[variable.type.first - 1] == "const":
            continue
        tensor = source.partner[last] - 1
        if source[tensor] == "data" and not is_address:
            tensor -= 2
        new = new_type(names, variable.type)
        if new and _element_of(names, tensor) == new:
            yield Change(retyped(names, variable.type, new))


def integer_attributes(names: Names) -> Findings:
    source = names.source
    for at, closer in source.calls("GetAttr", "GetNodeAttr"):
        is_address = source[closer - 2] == "&" and source.is_word(closer - 1)
        variable = names.declaration(closer - 1) if is_address else None
        if not variable:
            continue
        home = names.of(variable.source)
        if new_type(home, variable.type) == "int64_t":
            yield Change(retyped(home, variable.type, "int64_t"))
        elif "vector<longlong" in variable.source.spelling(*variable.type):
            yield Advice(at, f"{source[closer - 1]} must now be a std::vector<int64_t>.")


def mixed_extremes(names: Names) -> Findings:
    """`std::max(0LL, size)` needs two arguments of one type."""
    source = names.source
    for at, _ in source.calls("min", "max"):
        given = arguments(source, at + 1)
        if qualifier(source, at) != "std::" or len(given) != 2:
            continue
        for literal, other in (given, given[::-1]):
            is_long_long = re.fullmatch(r"-?\d+(LL|ll)", source.spelling(*literal))
            operands = (
                i for i in range(other.first, other.last + 1) if _ends_term(source, i, at + 1)
            )
            if is_long_long and any(names.type_of(i) == "int64" for i in operands):
                yield Change(after(source, at, "<int64_t>"))


def _ends_term(source: Source, at: int, opener: int) -> bool:
    return source.enclosing[at] == opener and source[at + 1] in (",", ")", "+", "-", "*", "/")
