"""Tells TensorFlow's names from the library's own, in one file, and finds an operand's type."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache, cached_property

from tfop.port.cpp.declarations import Declaration
from tfop.port.cpp.expressions import is_member, name_start, other_angle, qualifier
from tfop.port.cpp.library import Library
from tfop.port.cpp.scopes import Scope
from tfop.port.cpp.source import Macro, Source, Span

_TENSORFLOW = ("tensorflow", "tsl")
_RESULTS = {"status": "Status", "tensor_data": "StringPiece", "dim_size": "int64"}
_RESULTS |= {"NumElements": "int64", "num_elements": "int64"}
# Aliases and `auto` can lead in a circle.
_DEEPEST = 16


class Names:
    def __init__(self, library: Library, source: Source, others: dict[Source, Names]) -> None:
        self.library = library
        self.source = source
        self._others = others
        self._agreed = cache(self._find_agreed)
        self._shared = cache(self._find_shared)
        self._own_scopes = cache(self._find_own_scopes)

    @cached_property
    def macros(self) -> dict[str, list[tuple[Source, Macro]]]:
        found = defaultdict(list)
        for source in self.library.seen_from(self.source):
            for macro in source.macros:
                found[macro.name].append((source, macro))
        return dict(found)

    @cached_property
    def _classes(self) -> dict[str, set[Scope]]:
        found = defaultdict(set)
        for source in self.library.seen_from(self.source):
            scopes = self.library.scopes(source)
            for own in scopes.classes:
                found[own.name].add(scopes.around(own.brace))
        return found

    @cached_property
    def _usings(self) -> set[str]:
        """They look like `namespace a::b`, `a::Name` and `tf=tensorflow`."""
        found = set()
        for source in self.library.seen_from(self.source):
            for at in source.find("using", "namespace"):
                last = at
                while source[last + 1] in ("::", "=") or source.is_word(last + 1):
                    last += 1
                if source[last + 1] == ";" and source[at - 1] != "using":
                    is_directive = source[at + 1] == "namespace"
                    name = source.spelling(at + 1 + is_directive, last).removeprefix("::")
                    name = name.replace("=::", "=")
                    found.add(f"namespace {name}" if is_directive else name)
        return found

    @cached_property
    def _imported(self) -> set[str]:
        """`using other::Name` takes these names from another library."""
        return {
            using.rpartition("::")[2]
            for using in self._usings
            if re.fullmatch(r"\w+(::\w+)+", using) and not using.startswith("absl::")
            if self._without_tensorflow(using) == using
        }

    @cached_property
    def _used_namespaces(self) -> list[list[str]]:
        return [u.split()[1].split("::") for u in self._usings if re.match("namespace .", u)]

    def _without_tensorflow(self, name: str) -> str:
        head, colons, rest = name.removeprefix("::").partition("::")
        if colons and (head in _TENSORFLOW or f"{head}=tensorflow" in self._usings):
            return rest
        return head + colons + rest

    def of(self, source: Source) -> Names:
        return self._others[source]

    def scope(self, at: int) -> Scope:
        return self.library.scopes(self.source).around(at)

    def sees_tensorflow(self, at: int) -> bool:
        """Whether TensorFlow's names need no qualifier here."""
        return self.scope(at)[:1] == ("tensorflow",) or "namespace tensorflow" in self._usings

    def spell(self, name: str, at: int) -> str:
        return name if self.sees_tensorflow(at) else f"tensorflow::{name}"

    def _find_shared(self, name: str) -> dict[Scope, Declaration]:
        return {
            self.library.scopes(source).of_declared(declaration.at): declaration
            for source in self.library.seen_from(self.source)
            if source.has(name)
            for declaration in self.library.declarations(source).shared.get(name, [])
        }

    def _find_own_scopes(self, name: str) -> set[Scope]:
        """Finds where the library gives the name a meaning other than TensorFlow's."""
        found = {
            scope
            for scope, declaration in self._shared(name).items()
            if not declaration.is_alias
            or self._without_tensorflow(declaration.source.spelling(*declaration.type))
            not in (name, f"absl::{name}")
        }
        found |= self._classes.get(name, set())
        return found | {()} if name in self._imported else found

    def defines(self, name: str) -> bool:
        """Says whether the library defines the name in any scope."""
        return name in self.macros or bool(self._own_scopes(name))

    def is_tensorflows(self, at: int, *namespaces: str) -> bool:
        """Whether the name is TensorFlow's, and spelt with one of these inner qualifiers."""
        source, name = self.source, self.source[at]
        first = name_start(source, at)
        spelt = qualifier(source, at)
        inner = self._without_tensorflow(spelt)
        is_in_template = source[first] == "::" and source[first - 1] == ">"
        if inner not in (namespaces or ("",)) or is_member(source, first) or name in self.macros:
            return False
        if is_in_template and not spelt:
            return False
        own = self._own_scopes(name)
        if not own:
            return True
        path = tuple(inner.split("::")[:-1])
        if inner != spelt:
            return ("tensorflow", *path) not in own
        here = self.scope(at)
        if any(here[:depth] + path in own for depth in range(1, len(here) + 1)):
            return False
        if here[:1] == ("tensorflow",):
            # A class there hides a global one. A global function may be all that is left.
            return path not in own or source[at + 1] not in ("(", "<")
        used = self._used_namespaces
        return path not in own and not any((*namespace, *path) in own for namespace in used)

    def declaration(self, at: int) -> Declaration | None:
        """Finds that of the variable, function or alias that is named here."""
        source, name = self.source, self.source[at]
        is_of_other = is_member(source, at) and source[at - 2] != "this"
        is_bare = source[at - 1] not in (".", "->", "::")
        if is_bare and (local := self.library.declarations(source).local(name, at)):
            return local
        shared = self._shared(name)
        if not is_of_other:
            here = self.scope(at)
            for depth in range(len(here), -1, -1):
                if here[:depth] in shared:
                    return shared[here[:depth]]
        return self._agreed(name)

    def _find_agreed(self, name: str) -> Declaration | None:
        """Returns one of the name's declarations, if all give the same type."""
        declarations = list(self._shared(name).values())
        types = {declaration.source.spelling(*declaration.type) for declaration in declarations}
        return declarations[0] if len(types) == 1 else None

    def named_type(self, span: Span, depth: int = 0) -> str:
        """Drops `tensorflow::`, template arguments and aliases. An own class has `own ` first."""
        source = self.source
        words = [at for at in range(span.first, span.last + 1) if source[at] != "const"]
        angle = next((i for i, at in enumerate(words) if source[at] in ("<", "*", "&")), None)
        words = words[:angle]
        if not words:
            return ""
        last = words[-1]
        spelt = self._without_tensorflow(source.spelling(words[0], last))
        if not re.fullmatch(r"(unsigned|signed|long|int)+", spelt):
            alias = self.declaration(last) if not spelt.startswith(("std::", "absl::")) else None
            if alias and alias.is_alias and depth < _DEEPEST:
                return self._others[alias.source].named_type(alias.type, depth + 1)
            if self.defines(source[last]) and not self.is_tensorflows(last):
                return f"own {spelt}"
        return spelt

    def declared_type(self, declaration: Declaration, depth: int = 0) -> str:
        names = self._others[declaration.source]
        if declaration.source[declaration.type.last] != "auto":
            return names.named_type(declaration.type, depth + 1)
        return names.type_of(declaration.value.last, depth + 1) if declaration.value else ""

    def type_of(self, last: int, depth: int = 0) -> str:
        """Names the type of the operand that ends here, pointer or not, or else gives ""."""
        source = self.source
        if depth > _DEEPEST:
            return ""
        if source.is_word(last):
            declaration = self.declaration(last)
            return self.declared_type(declaration, depth) if declaration else ""
        if source[last] not in (")", "}") or last not in source.partner:
            return ""
        callee = source.partner[last] - 1
        if source[callee] == ">" and (angle := other_angle(source, callee)) is not None:
            if source[angle - 1] != "static_cast":
                return ""
            return self.named_type(Span(angle + 1, callee - 1), depth)
        if not source.is_word(callee) or source[callee] in ("return", "move"):
            return self.type_of(last - 1, depth + 1)
        if source[callee] == "substr" and is_member(source, callee):
            return self.type_of(callee - 2, depth + 1)
        if source[callee] in ("Status", "StringPiece", "string_view"):
            return self.named_type(Span(name_start(source, callee), callee), depth)
        if function := self.declaration(callee):
            # `name(i)` on a variable is an element of it.
            is_function = function.source[function.at + 1] == "(" and function.until is None
            return self.declared_type(function, depth) if is_function else ""
        return _RESULTS.get(source[callee], "") if is_member(source, callee) else ""


def names_in(library: Library) -> dict[Source, Names]:
    names: dict[Source, Names] = {}
    names.update({source: Names(library, source, names) for source in library.sources})
    return names
