"""Which namespaces and classes are around a token."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from tfop.port.cpp.expressions import name_start, other_angle
from tfop.port.cpp.source import Source

Scope = tuple[str, ...]
_CLASS_HEAD = re.compile(r"(?:class|struct) (?:\w+ (?::: )?)*?(\w+)(?: final)?(?: <.*?>)?( : .*)?")
_LONGEST_HEAD = 100


class Class(NamedTuple):
    name: str
    bases: frozenset[str]
    brace: int


class Scopes:
    """Follows the braces, as one syntax error can cost a tree its outer namespace."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def _head(self, keyword: int) -> tuple[str, int] | None:
        """Returns the words from a keyword to the brace that follows it, and that brace."""
        source = self._source
        for at in range(keyword, keyword + _LONGEST_HEAD):
            if source[at] == "{":
                return " ".join(source[word] for word in range(keyword, at)), at
            if source[at] in (";", "(", "=") or (
                at > keyword and source[at] in ("class", "struct")
            ):
                break
        return None

    @cached_property
    def classes(self) -> list[Class]:
        found = []
        for keyword in self._source.find("class", "struct"):
            head = self._head(keyword)
            if head and (match := _CLASS_HEAD.fullmatch(head[0])):
                found.append(Class(match[1], frozenset((match[2] or "").split()), head[1]))
        return found

    def _owner(self, name: int) -> Scope:
        """Finds the `A` of `void A<T>::name(`."""
        source = self._source
        name -= source[name - 1] == "~"
        if source[name - 1] != "::":
            return ()
        owner = name - 2
        if source[owner] == ">":
            owner = (other_angle(source, owner) or owner) - 1
        return tuple(filter(None, source.spelling(name_start(source, owner), owner).split("::")))

    def _owner_of_body(self, brace: int) -> Scope:
        source = self._source
        at = brace - 1
        while source[at] in ("const", "noexcept"):
            at -= 1
        while source[at] == ")" and at in source.partner:
            name = source.partner[at] - 1
            if source[name - 1] not in (",", ":"):  # After those, it initializes a member.
                return self._owner(name)
            at = name - 2
        return ()

    @cached_property
    def _inside(self) -> dict[int | None, Scope]:
        source = self._source
        names: dict[int, Scope] = {found.brace: (found.name,) for found in self.classes}
        for keyword in source.find("namespace"):
            if head := self._head(keyword):
                names[head[1]] = tuple(re.findall(r"\w+", head[0])[1:])
        inside: dict[int | None, Scope] = {None: ()}
        for at, token in enumerate(source.tokens):
            if token.text in ("(", "[", "{"):
                own = names.get(at, self._owner_of_body(at)) if token.text == "{" else ()
                inside[at] = inside[source.enclosing[at]] + own
        return inside

    def around(self, at: int) -> Scope:
        """A method's body counts as inside its class, wherever it is."""
        return self._inside[self._source.enclosing[at]]

    def of_declared(self, at: int) -> Scope:
        return self.around(at) + self._owner(at)
