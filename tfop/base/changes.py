"""Changes to a project that happen together, or not at all."""

from __future__ import annotations

import difflib
import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.journal import FOLDER, Journal


@contextmanager
def exclusive(root: Path) -> Iterator[None]:
    """Makes other commands that change the project wait, and first undoes one that was killed."""
    with system.folder_locked(root):
        if (root / FOLDER).exists() and Journal(root).undo():
            print(
                f"An earlier command was killed, so its changes to {root} were undone.",
                file=sys.stderr,
            )
        yield


def undo_killed_change(start: Path) -> None:
    """Looks in `start` and above it, because half of a change may leave no project to find."""
    for folder in (start, *start.parents):
        if os.path.isdir(folder / FOLDER):
            with exclusive(folder):
                pass


class Changes:
    """Paths are relative to the root. Nothing is touched before `apply`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.moved: dict[Path, Path] = {}
        self.removed: set[Path] = set()
        self.written: dict[Path, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self.moved or self.removed or self.written)

    def _stays(self, path: Path) -> bool:
        return not any(each in self.moved or each in self.removed for each in (path, *path.parents))

    def exists(self, path: str | Path) -> bool:
        """Whether there will be such a file or folder."""
        path = Path(path)
        return path in self.written or (self._stays(path) and os.path.lexists(self.root / path))

    def read(self, path: str | Path) -> bytes | None:
        """Returns the file as it will be."""
        path = Path(path)
        if path not in self.written and self._stays(path) and (self.root / path).is_file():
            return (self.root / path).read_bytes()
        return self.written.get(path)

    def move(self, source: str | Path, destination: str | Path) -> None:
        """Moves come before writes."""
        self.moved[Path(source)] = Path(destination)

    def remove(self, path: str | Path) -> None:
        self.written.pop(Path(path), None)
        self.removed.add(Path(path))

    def write(self, path: str | Path, content: bytes) -> None:
        path = Path(path)
        self.removed.discard(path)
        for each in filter(self._stays, (path, *path.parents)):
            is_right = Path.is_file if each == path else Path.is_dir
            if os.path.lexists(self.root / each) and not is_right(self.root / each):
                raise UserError(f"{each} is in the way of the file {path}. Move it away.")
        self.written.pop(path, None)  # The content may be that of the file on disk again.
        if self.read(path) != content:
            self.written[path] = content

    def append(self, path: str | Path, text: str) -> None:
        """Appends the text with the line ends that the file has."""
        if not text:
            return
        before = self.read(path) or b""
        end = "\r\n" if b"\r\n" in before else "\n"
        if before and not before.endswith(b"\n"):
            text = "\n" + text
        self.write(path, before + text.replace("\n", end).encode())

    def diff(self) -> str:
        """Returns the changes as `git diff --irreversible-delete` would show them."""
        lines = [f"remove {path}\n" for path in sorted(self.removed)]
        lines += [f"rename {source} => {target}\n" for source, target in self.moved.items()]
        for path, content in sorted(self.written.items()):
            exists = self._stays(path) and (self.root / path).is_file()
            versions = [(self.root / path).read_bytes() if exists else b"", content]
            old, new = (list(map(os.fsdecode, io.BytesIO(text))) for text in versions)
            lines += difflib.unified_diff(
                old, new, f"a/{path}" if exists else "/dev/null", f"b/{path}"
            )
        return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)

    def show(self) -> None:
        """Prints the diff with the files' own bytes, whatever their encoding."""
        sys.stdout.flush()
        sys.stdout.buffer.write(os.fsencode(self.diff()))
        sys.stdout.buffer.flush()

    def apply(self) -> None:
        journal = Journal(self.root)
        with system.interruptions_held() as is_interrupted:
            try:
                journal.begin()
                for source, destination in self._stage(journal.folder):
                    journal.rename(source, destination)
                if is_interrupted():
                    raise KeyboardInterrupt
            except BaseException:
                if journal.folder.exists():
                    journal.undo()
                raise
            journal.commit()
            self._remove_emptied_folders()

    def _stage(self, scratch: Path) -> list[tuple[Path, Path]]:
        renames = [(self.root / old, self.root / new) for old, new in self.moved.items()]
        renames += [(self.root / p, scratch / f"{n}.gone") for n, p in enumerate(self.removed)]
        for number, (name, content) in enumerate(self.written.items()):
            staged, path = scratch / str(number), self.root / name
            staged.write_bytes(content)
            if path.is_file() and self._stays(name):
                path = path.resolve()  # A symlink stays one.
                shutil.copymode(path, staged)
                renames.append((path, scratch / f"{number}.old"))
            if name.suffix == ".sh":
                staged.chmod(staged.stat().st_mode | 0o111)
            renames.append((staged, path))
        return renames

    def _remove_emptied_folders(self) -> None:
        folders = {self.root / folder for path in self.removed for folder in path.parents[:-1]}
        for folder in sorted(folders, reverse=True):
            if os.listdir(folder) == ["__pycache__"]:
                shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()
