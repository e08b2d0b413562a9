"""A resource's `DebugString()`, which became const."""

from __future__ import annotations

from collections.abc import Iterator

from tfop.port.cpp.changes import Change, Edit, Findings, after, before
from tfop.port.cpp.expressions import is_member
from tfop.port.cpp.names import Names
from tfop.port.cpp.scopes import Class
from tfop.port.cpp.source import Source, Span

_BASES = {
    *("DatasetBase", "InitializableLookupTable", "LookupInterface", "QueueBase"),
    *("QueueInterface", "ReaderBase", "ReaderInterface", "ResourceBase"),
}
_MUTEXES = ("mutex", "std::mutex", "absl::Mutex")


def _resources(names: Names) -> dict[str, tuple[Source, Class]]:
    """Finds the classes that derive from one of TensorFlow's resources, at any depth."""
    library = names.library
    classes = [(s, c) for s in library.seen_from(names.source) for c in library.scopes(s).classes]
    found: dict[str, tuple[Source, Class]] = {}
    bases = {name for name in _BASES if all(c.name != name for _, c in classes)}
    while derived := {
        c.name: (s, c) for s, c in classes if c.bases & bases and c.name not in found
    }:
        found |= derived
        bases = set(derived)
    return found


def _mutable_locks(names: Names, closer: int) -> Iterator[Edit]:
    """A const method can lock only a mutable mutex."""
    source = names.source
    brace = closer + 1
    while source[brace] not in ("{", ";", ""):
        brace += 1
    for at in range(brace, source.partner.get(brace, brace)):
        member = names.declaration(at) if source.is_word(at) else None
        if member and member.until is None and names.declared_type(member) in _MUTEXES:
            home, first = member.source, member.type.first
            is_plain = member.at == member.type.last + 1 and home[member.at + 1] != "("
            is_field = any(
                found.brace == home.enclosing[member.at]
                for found in names.library.scopes(home).classes
            )
            if is_plain and is_field and home[first - 1] not in ("mutable", "static"):
                yield before(home, first, "mutable ")


def _has_const_overload(source: Source, resource: Class) -> bool:
    body = Span(resource.brace, source.partner.get(resource.brace, resource.brace))
    return "DebugString()const" in source.spelling(*body)


def debug_strings(names: Names) -> Findings:
    source = names.source
    declared = [
        (at, closer)
        for at, closer in source.calls("DebugString")
        if closer == at + 2 and source[closer + 1] != "const" and not is_member(source, at)
    ]
    resources = _resources(names) if declared else {}
    for at, closer in declared:
        scopes = names.library.scopes(source)
        owner = "".join(scopes.of_declared(at)[-1:])
        if owner not in resources or _has_const_overload(*resources[owner]):
            continue
        is_in_class = source.enclosing[at] == resources[owner][1].brace
        is_defined_outside = source[at - 1] == "::" and source[closer + 1] == "{"
        if is_in_class or is_defined_outside:
            yield Change(after(source, closer, " const"), *set(_mutable_locks(names, closer)))
