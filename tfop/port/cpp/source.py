"""One file's tokens, and how its brackets and `#if`s nest. Tokens go by their index."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tfop.port.cpp.tokens import Directive, split

_CLOSERS = {")": "(", "]": "[", "}": "{"}


class Span(NamedTuple):
    first: int
    last: int


class Include(NamedTuple):
    at: int
    name: str
    directive: Directive


class Macro(NamedTuple):
    name: str
    parameters: list[str]
    body: Span


@dataclass(eq=False)
class Branch:
    """The tokens from one `#if`, `#elif` or `#else` to the next. The outermost is the file."""

    condition: str
    # This is the condition of the `#if` that starts the choice.
    choice: str
    last: int
    outer: Branch | None

    def chain(self) -> Iterator[Branch]:
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.outer


class Source:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.text = content.decode("latin-1")
        self.tokens, self.directives = split(self.text)
        self._places: dict[str, list[int]] = defaultdict(list)
        # These give the bracket that is open at each token, and the other half of each pair.
        self.enclosing: list[int | None] = []
        self.partner: dict[int, int] = {}
        self._pair_brackets()

    def _pair_brackets(self) -> None:
        opener: int | None = None
        before_directive: int | None = None
        before_ifs: list[int | None] = []
        for at, token in enumerate(self.tokens):
            directive = token.directive
            if directive and at == directive.first:
                # Each branch may open the same block, and a macro need not close what it opens.
                if directive.name.startswith("if"):
                    before_ifs.append(opener)
                elif directive.name.startswith("el") and before_ifs:
                    opener = before_ifs[-1]
                elif directive.name == "endif" and before_ifs:
                    before_ifs.pop()
                before_directive = opener
            if opener is not None and _CLOSERS.get(token.text) == self[opener]:
                if self.tokens[opener].directive is directive:
                    self.partner[at], self.partner[opener] = opener, at
                opener = self.enclosing[opener]
            self.enclosing.append(opener)
            if token.text in ("(", "[", "{"):
                opener = at
            if not directive or directive.name == "define":
                self._places[token.text].append(at)
            if directive and at == directive.last:
                opener = before_directive

    def __getitem__(self, at: int) -> str:
        return self.tokens[at].text if 0 <= at < len(self.tokens) else ""

    def is_word(self, at: int) -> bool:
        return 0 <= at < len(self.tokens) and self.tokens[at].kind == "word"

    def are_together(self, one: int, other: int) -> bool:
        """Whether both are in one directive, or in none."""
        return (
            min(one, other) >= 0
            and max(one, other) < len(self.tokens)
            and self.tokens[one].directive is self.tokens[other].directive
        )

    def spelling(self, first: int, last: int) -> str:
        """Leaves out space and comments."""
        return "".join(token.text for token in self.tokens[first : last + 1])

    def words(self, span: Span) -> set[str]:
        return {token.text for token in self.tokens[span.first : span.last + 1]}

    def find(self, *texts: str) -> Iterator[int]:
        """Searches code and macros' bodies, but not the parts of a pasted name."""
        for text in texts:
            for at in self._places.get(text, ()):
                if "##" not in (self[at - 1], self[at + 1]) and not self._is_macro_name(at):
                    yield at

    def _is_macro_name(self, at: int) -> bool:
        directive = self.tokens[at].directive
        return directive is not None and at == directive.first + 2

    def has(self, *texts: str) -> bool:
        return next(self.find(*texts), None) is not None

    def calls(self, *names: str) -> Iterator[tuple[int, int]]:
        """Yields the name and the closing parenthesis of each."""
        for at in self.find(*names):
            if self[at + 1] == "(" and at + 1 in self.partner:
                yield at, self.partner[at + 1]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_of(self, at: int) -> int:
        return bisect_right(self._line_starts, self.tokens[at].start)

    @cached_property
    def line_end(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    @cached_property
    def includes(self) -> list[Include]:
        return [
            Include(at, self[at][1:-1], directive)
            for directive in self.directives
            if directive.name == "include" and (at := directive.first + 2) <= directive.last
            if re.fullmatch(r'".+"|<.+>', self[at])
        ]

    @cached_property
    def macros(self) -> list[Macro]:
        found = []
        for directive in self.directives:
            if directive.name == "define" and (name := directive.first + 2) <= directive.last:
                end = name
                if self.text.startswith("(", self.tokens[name].end):
                    end = self.partner.get(name + 1, name)
                parameters = [self[at] for at in range(name + 2, end) if self.is_word(at)]
                found.append(Macro(self[name], parameters, Span(end + 1, directive.last)))
        return found

    @cached_property
    def _branches(self) -> list[tuple[int, Branch]]:
        """Says which branch begins or goes on at which token."""
        branch = Branch("", "", len(self.tokens), None)
        changes = [(0, branch)]
        for directive in self.directives:
            choice = branch.choice
            if directive.name.startswith(("el", "endif")) and branch.outer:
                branch.last, branch = directive.first, branch.outer
            if directive.name.startswith(("if", "el")):
                condition = self.spelling(directive.first + 1, directive.last)
                choice = condition if directive.name.startswith("if") else choice
                branch = Branch(condition, choice, len(self.tokens), branch)
            changes.append((directive.first, branch))
        return changes

    def branch_of(self, at: int) -> Branch:
        index = bisect_right(self._branches, at, key=lambda change: change[0])
        return self._branches[index - 1][1]

    def is_under(self, condition: str, at: int) -> bool:
        """Whether the condition of a branch around the token matches this pattern."""
        return any(re.search(condition, branch.condition) for branch in self.branch_of(at).chain())
