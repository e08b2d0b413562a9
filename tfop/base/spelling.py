"""Finds the name that a misspelt one was meant to be."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """`cutoff` is the least share of letters that the two must have in common."""
    by_plain = {_plain(each): each for each in known}
    found = difflib.get_close_matches(_plain(name), by_plain, 1, cutoff)
    return by_plain[found[0]] if found else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a sentence to append to an error, or nothing if no name is near."""
    return f" Did you mean {meant}?" if (meant := nearest(name, known)) else ""
