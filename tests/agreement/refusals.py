"""The table of what each mode refuses. It stands in the manual, and is read from there."""

import re
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/reference/portable.md"


@dataclass(frozen=True)
class Refusal:
    places: frozenset
    features: frozenset
    message: str


def _names(cell):
    names = re.split(", (?:or )?| or ", cell.strip())
    return frozenset(name.split("`")[1] if "`" in name else name for name in names)


def read_refusals():
    section = PAGE.read_text(encoding="utf-8").split("\n## Refusals\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    cells = (line.strip("|").split("|") for line in lines[2:])
    return [
        Refusal(_names(places), _names(features), message.strip().strip("`"))
        for places, features, message in cells
    ]
