"""Keeps what was built, by the content of all that went into it. Projects and processes share it.

A step has a recipe, such as its command, which is known before it runs. The files that it reads
are known only afterwards. So the folder of a recipe has an entry for each state of those files.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked, replacing, user_cache
from tfop.build.inputs import Files, Inputs, accept, digest, vouchers_for
from tfop.project import Project

# It fills a folder, and returns the inputs that the recipe does not cover.
Make = Callable[[Path], Inputs | None]

_ENTRIES = "builds"
_LISTING = "listing.json"  # It is written last, so an entry without it is not finished.
_HOUR = 3600
_KEPT_SECONDS = 30 * 24 * _HOUR
_KEPT_BYTES = 5 << 30
_KEPT_ENTRIES_OF_A_RECIPE = 20


class Cache:
    """One of these serves one build, as it does not look at an input a second time."""

    def __init__(self, root: Path, working_folder: Path) -> None:
        """Steps run in `working_folder`. Where their paths are relative, projects share them."""
        self.root, self.working_folder = root, working_folder
        self._files = Files(working_folder)

    @classmethod
    def of_this_user(cls, working_folder: Path) -> Cache:
        return cls(user_cache(_ENTRIES).parent, working_folder)

    @classmethod
    def of_project(cls, project: Project) -> Cache:
        """pip may build where the home folder cannot be written. The project then keeps it."""
        try:
            return cls.of_this_user(project.root)
        except UserError:
            if os.environ.get("TFOP_CACHE"):
                raise
            return cls(project.state / "make/cache", project.root)

    def folder(self, recipe: object, make: Make) -> Path:
        """Returns the entry that holds what `make` makes. Nothing may change its files."""
        if found := self.find(recipe):
            return found
        home = self._folder_of(recipe)
        with locked(home / "lock"):
            if found := self.find(recipe):
                return found
            for unused in _latest_first(home)[_KEPT_ENTRIES_OF_A_RECIPE - 1 :]:
                shutil.rmtree(unused, ignore_errors=True)
            entry = self._made(home / uuid.uuid4().hex[:12], make)
        self._prune_hourly()
        return entry

    def find(self, recipe: object) -> Path | None:
        home = self._folder_of(recipe)
        for entry in _latest_first(home):
            with suppress(OSError, ValueError, KeyError):  # What is damaged is built again.
                if self._is_current(entry):
                    os.utime(entry)
                    os.utime(home)
                    return entry
        return None

    def text_file(self, name: str, content: bytes) -> Path:
        def write(folder: Path) -> None:
            (folder / name).write_bytes(content)

        return self.folder([name, digest(content)], write) / name

    def inputs_of(self, entry: Path) -> tuple[Inputs, dict[str, str] | None]:
        """Also returns their digests, unless one of them changed while the entry was made."""
        listing = json.loads((entry / _LISTING).read_bytes())
        return Inputs(**listing["inputs"]), listing["digests"]

    def holds(self, path: str) -> bool:
        return path.startswith(str(self.root / _ENTRIES))

    def _folder_of(self, recipe: object) -> Path:
        return self.root / _ENTRIES / digest(json.dumps(recipe, default=str).encode())

    def _is_current(self, entry: Path) -> bool:
        listing = json.loads((entry / _LISTING).read_bytes())
        if any((entry / name).stat().st_size != size for name, size in listing["sizes"].items()):
            return False
        accept(listing["vouchers"])
        return bool(self._files.digests(Inputs(**listing["inputs"])) == listing["digests"])

    def _made(self, entry: Path, make: Make) -> Path:
        entry.mkdir()
        started = entry.stat().st_mtime_ns  # Files have a coarser clock than time_ns.
        try:
            inputs = make(entry) or Inputs()
            digests = Files(self.working_folder).digests(inputs)
            paths = {*inputs.files, *digests}
            # What was built from a file that changed meanwhile serves only this once.
            is_sure = not any(self._has_changed(path, started) for path in paths)
            listing = {
                "inputs": vars(inputs),
                "digests": digests if is_sure else None,
                "vouchers": vouchers_for(digests.values()),
                "sizes": {p.name: p.stat().st_size for p in entry.iterdir() if p.is_file()},
            }
            with replacing(entry / _LISTING) as partial:
                partial.write_text(json.dumps(listing))
        except BaseException:
            shutil.rmtree(entry, ignore_errors=True)
            raise
        return entry

    def _has_changed(self, path: str, since: int) -> bool:
        try:
            status = os.stat(os.path.join(self.working_folder, path))
        except OSError:
            return True
        now = time.time_ns()
        return since < status.st_mtime_ns <= now or since < status.st_ctime_ns <= now

    def _prune_hourly(self) -> None:
        mark = self.root / _ENTRIES / "pruned"
        if not mark.exists() or mark.stat().st_mtime < time.time() - _HOUR:
            mark.touch()
            self.prune()

    def prune(self, kept_bytes: int = _KEPT_BYTES) -> None:
        """What was used in the last hour stays, as a build may be reading it."""
        total = 0
        for home in _latest_first(self.root / _ENTRIES):
            with suppress(OSError):  # Another process may prune too.
                total += sum(path.lstat().st_size for path in home.glob("*/*"))
                age = time.time() - home.stat().st_mtime
                if age > _KEPT_SECONDS or (total > kept_bytes and age > _HOUR):
                    shutil.rmtree(home)


def _latest_first(folder: Path) -> list[Path]:
    """Lists the subfolders that the cache has named, by the time of their last use."""
    times = {}
    with suppress(OSError):
        for name in os.listdir(folder):
            if re.fullmatch("[0-9a-f]{12}|[0-9a-f]{32}", name):
                with suppress(OSError):
                    times[folder / name] = (folder / name).stat().st_mtime_ns
    return sorted(times, key=times.__getitem__, reverse=True)
