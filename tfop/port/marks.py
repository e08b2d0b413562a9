"""Marks the rules that the port wrote, so that a later port can tell them from the author's."""

from __future__ import annotations

import ast
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.build_edits import span
from tfop.project.build_file import BuildFile

_INCLUDES = "the includes"
_MARK = re.compile(rb"# `tfop port` took this from (.*)\.\r?\n# .*\((\w+)\)\r?\n\Z")


@dataclass(frozen=True)
class MarkedRule:
    file: Path
    name: str
    recipe: Path | None
    text: bytes  # It starts with the mark.


def _digest(call: ast.AST) -> str:
    """buildifier may lay the rule out anew, and sort its lists."""
    words = sorted(re.findall(r"[^\s,()\[\]=]+", ast.unparse(call)))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]


def marked(rule: str, recipe: Path | None) -> str:
    origin = re.sub(r"[\x00-\x1f]", "?", str(recipe or _INCLUDES))
    again = f"It writes the rule anew until you edit it. ({_digest(ast.parse(rule))})"
    return f"# `tfop port` took this from {origin}.\n# {again}\n{rule}"


def digest_in(marked_rule: bytes) -> bytes:
    return marked_rule.splitlines()[1].rpartition(b"(")[2]


def unedited_rules(path: Path, source: bytes) -> Iterator[MarkedRule]:
    with suppress(UserError):
        file = BuildFile(path, source=source)
        for call in file.statements if b"`tfop port`" in source else []:
            place = span(source, call)
            mark = _MARK.search(source, 0, place.start)
            if mark and mark[2].decode() == _digest(call):
                recipe = None if mark[1].decode() == _INCLUDES else Path(mark[1].decode())
                yield MarkedRule(
                    path, file.name_of(call), recipe, source[mark.start() : place.stop]
                )
