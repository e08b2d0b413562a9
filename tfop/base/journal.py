"""Records each step of a change before it is taken, so that a later process can undo it."""

from __future__ import annotations

import filecmp
import itertools
import json
import os
import shutil
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

# It exists only while a change is under way, and holds the files that come and those that go.
FOLDER = ".tfop-change"


class Journal:
    """The caller must hold the project's lock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.folder = root / FOLDER
        self._steps = self.folder / "steps"

    def begin(self) -> None:
        self.folder.mkdir()
        (self.folder / ".gitignore").write_text("*\n")

    def _record(self, kind: str, *paths: Path, digest: str = "") -> None:
        # The paths are relative, because the project may have moved before the next run.
        names = [os.path.relpath(path, self._root) for path in paths]
        with self._steps.open("a") as file:
            file.write(json.dumps([kind, digest, *names]) + "\n")

    def rename(self, source: Path, destination: Path) -> None:
        for folder in reversed([each for each in destination.parents if not each.exists()]):
            self._record("folder", folder)
            folder.mkdir()
        if source.parent == self.folder:
            self._record("write", source, destination, digest=_digest(source))
        else:
            self._record("move", source, destination)
        source.rename(destination)

    def commit(self) -> None:
        self._steps.unlink(missing_ok=True)
        shutil.rmtree(self.folder)

    def undo(self) -> bool:
        """Says whether there was a step to undo. If this is killed too, it can run again."""
        # The text after the last line break is a step that was never taken.
        lines = self._steps.read_text().split("\n")[:-1] if self._steps.exists() else []
        for kind, digest, *names in map(json.loads, reversed(lines)):
            paths = [self._root / name for name in names]
            if kind == "folder":
                with suppress(OSError):
                    paths[0].rmdir()
            elif kind == "move":
                self._move_back(*paths)
            elif not paths[0].exists() and paths[1].is_file() and _digest(paths[1]) == digest:
                paths[1].rename(paths[0])  # A file that the author has edited since then stays.
        self.commit()
        return bool(lines)

    def _move_back(self, home: Path, moved: Path) -> None:
        if not os.path.lexists(moved):
            return
        if not os.path.lexists(home):
            home.parent.mkdir(parents=True, exist_ok=True)
            moved.rename(home)
        elif home.is_file() and moved.is_file() and filecmp.cmp(home, moved, shallow=False):
            moved.unlink()
        else:
            names = (home.with_name(f"{home.name}.earlier-{n}") for n in itertools.count(1))
            spare = moved.rename(next(name for name in names if not os.path.lexists(name)))
            print(f"warning: {home} has changed, so its earlier form is {spare}.", file=sys.stderr)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
