"""Remembers that a step ran, until its recipe or one of its files changes."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path


def _state(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_mtime_ns, status.st_size]


class Stamp:
    """Compares times for equality, since pip and git may give a new file an old time."""

    def __init__(self, path: Path, recipe: object) -> None:
        self._path = path
        self._recipe = json.dumps(recipe, default=str)
        self._started = time.time_ns()

    def is_current(self) -> bool:
        try:
            saved = json.loads(self._path.read_text())
        except (OSError, ValueError):
            return False
        return saved["recipe"] == self._recipe and all(
            _state(path) == state for path, state in saved["files"].items()
        )

    def write(self, inputs: Iterable[str | Path], outputs: Iterable[Path] = ()) -> None:
        files = {str(path): _state(str(path)) for path in inputs}
        now = time.time_ns()
        if any(state and self._started < state[0] <= now for state in files.values()):
            return  # An input was edited while the step ran.
        files |= {str(path): _state(str(path)) for path in outputs}
        self._path.write_text(json.dumps({"recipe": self._recipe, "files": files}))
