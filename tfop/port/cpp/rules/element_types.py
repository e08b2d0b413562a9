"""A tensor's strings are now `tstring`, and its `int64` is no longer `long long`."""

from __future__ import annotations

from collections.abc import Iterator

from tfop.port.cpp.changes import Advice, Change, Edit, Findings, replace
from tfop.port.cpp.expressions import arguments, is_member, other_angle, template_arguments
from tfop.port.cpp.names import Names
from tfop.port.cpp.source import Macro, Source, Span

METHODS = (
    *("flat", "flat_inner_dims", "flat_inner_outer_dims", "flat_outer_dims", "matrix", "scalar"),
    *("shaped", "tensor", "unaligned_flat", "unaligned_shaped", "vec", "TypeConstraint"),
)
ACCESSORS = (*METHODS, "DataTypeToEnum", "TTypes")
# The keys come from Names.named_type, which leaves out the spaces.
_NEW = {
    **dict.fromkeys(("string", "std::string", "own string"), "tstring"),
    **dict.fromkeys(("longlong", "longlongint", "signedlonglong"), "int64_t"),
    **dict.fromkeys(("unsignedlonglong", "unsignedlonglongint", "longlongunsigned"), "uint64_t"),
}
_SAME = {"int64": "int64_t", "uint64": "uint64_t"}


def new_type(names: Names, span: Span) -> str | None:
    # The library may have its own alias of a new name, for older versions.
    if {"*", "&", "<", *_NEW.values()} & names.source.words(span):
        return None
    return _NEW.get(names.named_type(span))


def plain_type(names: Names, span: Span) -> str:
    spelt = names.named_type(span)
    return _SAME.get(spelt, spelt)


def retyped(names: Names, span: Span, new: str) -> Edit:
    first = span.first + (names.source[span.first] == "const")
    spelt = names.spell(new, first) if new == "tstring" else new
    return replace(names.source, first, span.last, spelt)


def _elements(names: Names) -> Iterator[tuple[int, Span]]:
    """Yields each accessor, and the type in it."""
    source = names.source
    for at in source.find(*ACCESSORS):
        given = template_arguments(source, at + 1)
        if not given:
            continue
        if source[at] in METHODS:
            is_ours = is_member(source, at) and not (
                names.defines(source[at]) and names.type_of(at - 2).startswith("own ")
            )
        else:
            is_ours = names.is_tensorflows(at)
        if is_ours:
            yield at, given[0]


def accessors(names: Names) -> Findings:
    for _, element in _elements(names):
        if new := new_type(names, element):
            yield Change(retyped(names, element, new))


def registrations(names: Names) -> Findings:
    """The kernel's own template arguments must follow its type constraint."""
    source = names.source
    for at, closer in source.calls("REGISTER_KERNEL_BUILDER"):
        given = arguments(source, at + 1)
        if len(given) < 2:
            continue
        constraints = {
            new_type(names, element)
            for angle in range(*given[0])
            if source[angle - 1] == "TypeConstraint"
            for element in template_arguments(source, angle)
        }
        angle = next((i for i in range(given[1].first, closer) if source[i] == "<"), closer)
        for element in template_arguments(source, angle):
            if (new := new_type(names, element)) and new in constraints:
                yield Change(retyped(names, element, new))


def specializations(names: Names) -> Findings:
    """The general template would silently take the place of one for the old type."""
    source = names.source
    found = []
    for at in source.find("template"):
        angle = at + 1
        if source[angle] == "<":
            angle = (other_angle(source, angle) or angle) + 1
        while source.is_word(angle) or source[angle] == "::":
            angle += 1
        if {"class", "struct"} & {source[angle - 2], source[at + 1]}:
            found += [(source[angle - 1], span) for span in template_arguments(source, angle)]
    present = {(name, plain_type(names, span)) for name, span in found}
    for name, span in found:
        if (new := new_type(names, span)) and (name, new) not in present:
            yield Advice(span.first, f"If this is a tensor's element type, use {new}.")


def _element_parameters(names: Names, source: Source, macro: Macro, depth: int = 0) -> set[int]:
    """Finds the arguments of the macro that end up in an accessor, maybe by way of other macros."""
    found = set()
    for at in range(macro.body.first, macro.body.last):
        if source[at] in ACCESSORS and source[at + 1] == "<":
            found.add(source[at + 2])
        elif source[at + 1] == "(" and depth < 3 and source[at] != macro.name:
            given = arguments(source, at + 1)
            for inner in names.macros.get(source[at], []):
                indices = _element_parameters(names, *inner, depth + 1)
                found |= {source.spelling(*given[i]) for i in indices if i < len(given)}
    return {index for index, name in enumerate(macro.parameters) if name in found}


def registering_macros(names: Names) -> Findings:
    source = names.source
    for name, definitions in names.macros.items():
        calls = list(source.calls(name))
        if not calls:
            continue
        indices = {index for found in definitions for index in _element_parameters(names, *found)}
        pastes = any("##" in home.words(macro.body) for home, macro in definitions)
        for at, _ in calls if indices else []:
            for index, element in enumerate(arguments(source, at + 1)):
                if index not in indices or not (new := new_type(names, element)):
                    continue
                if pastes:
                    yield Advice(element.first, f"A tensor's element of this type is now {new}.")
                else:
                    yield Change(retyped(names, element, new))
