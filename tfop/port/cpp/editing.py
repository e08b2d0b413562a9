"""Applies changes, and adds the `#include` lines that they need."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from tfop.port.cpp.changes import Change, Edit, Need
from tfop.port.cpp.source import Source

_BOM = "\xef\xbb\xbf"
# Such tokens would read as one, as after an edit in `return(x).ToString()`.
_FUSES = re.compile(r"\w\w|::|&&", re.ASCII)


def _place_for(source: Source, header: str, uses: list[int]) -> int:
    """It goes after the includes that lead the file, in a branch that holds every use."""
    first, last = min(uses), max(uses)
    code = next((at for at, token in enumerate(source.tokens) if not token.directive), first)
    places = [
        directive
        for directive in source.directives
        if directive.last < min(code, first) and source.branch_of(directive.last).last >= last
    ]
    includes = [directive for directive in places if directive.name == "include"]
    alike = [directive for directive in includes if source[directive.last][0] == header[0]]
    # A TensorFlow header must follow `#define EIGEN_USE_THREADS`, which may follow <vector>.
    best = alike or (includes if header[0] == "<" else []) or places
    if best:
        return best[-1].end
    return len(_BOM) if source.text.startswith(_BOM) else 0


def _include_lines(source: Source, needs: list[Need]) -> Iterator[Edit]:
    uses = defaultdict(list)
    for header, at in needs:
        uses[header].append(at)
    for header, places in sorted(uses.items()):
        if not any(
            include.name == header[1:-1]
            and include.at < min(places)
            and source.branch_of(include.at).last >= max(places)
            for include in source.includes
        ):
            offset = _place_for(source, header, places)
            yield Edit(source, offset, offset, f"#include {header}{source.line_end}")


def _claim(change: Change, taken: dict[Source, bytearray], made: set[Edit]) -> bool:
    """Refuses a change that touches an earlier one's bytes. The next pass finds it again."""
    edits = [edit for edit in change.edits if edit not in made]
    # Slot 2n is the gap before byte n, and slot 2n + 1 is that byte.
    slots = [
        slice(2 * start + 1, 2 * end) if end > start else slice(2 * start, 2 * start + 1)
        for _, start, end, _ in edits
    ]
    if any(1 in taken[edit.source][slot] for edit, slot in zip(edits, slots, strict=True)):
        return False
    for edit, slot in zip(edits, slots, strict=True):
        taken[edit.source][slot] = b"\1" * (slot.stop - slot.start)
    made.update(edits)
    return True


def apply(changes: Iterable[tuple[Source, Change]]) -> dict[Source, bytes]:
    """Returns the new content of each file that changes."""
    taken: dict[Source, bytearray] = {}
    made: set[Edit] = set()
    needs = defaultdict(list)
    for source, change in changes:
        for edit in change.edits:
            if edit.source not in taken:
                taken[edit.source] = bytearray(2 * len(edit.source.text) + 1)
        if _claim(change, taken, made) and change.needs:
            needs[source].append(change.needs)
    edits = defaultdict(list)
    for edit in [*(line for item in needs.items() for line in _include_lines(*item)), *made]:
        edits[edit.source].append(edit)
    return {source: _edited(source, its_edits) for source, its_edits in edits.items()}


def _edited(source: Source, edits: list[Edit]) -> bytes:
    pieces = []
    offset = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [source.text[offset : edit.start], edit.text]
        offset = edit.end
    pieces = [piece for piece in [*pieces, source.text[offset:]] if piece]
    spaced = (
        f" {piece}" if _FUSES.fullmatch(before[-1] + piece[0]) else piece
        for before, piece in pairwise(["\n", *pieces])
    )
    return "".join(spaced).encode("latin-1")
