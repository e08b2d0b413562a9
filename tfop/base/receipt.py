"""Remembers that something was installed, and from which recipe."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Receipt:
    path: Path
    recipe: object  # All that decides what gets installed.

    def _text(self) -> bytes:
        return json.dumps(self.recipe, default=str).encode()

    def holds(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() == self._text()

    def write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self._text())
