"""The files that a step of a build read or looked for, and the digests of what they hold."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ABSENT = "absent"
# A file of this size is known by its status alone. TensorFlow's libraries take seconds to read.
_LARGEST_READ = 128 << 20
# Some file systems give two writes the same time if they come this close together.
_SETTLED_NANOSECONDS = 2 * 10**9

# The key is a file's status. No program can write a file and keep its ctime, so that vouches for
# the digest, and a build with nothing to do reads none of TensorFlow's thousands of headers.
_vouched: dict[str, str] = {}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _signature(status: os.stat_result) -> str:
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_ctime_ns}"


def digest_of_file(path: str | Path) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
            return ABSENT
        signature = _signature(status)
        if signature in _vouched:
            return _vouched[signature]
        if status.st_size > _LARGEST_READ:
            return f"{signature} {status.st_mtime_ns}"
        is_settled = status.st_ctime_ns < time.time_ns() - _SETTLED_NANOSECONDS
        with open(path, "rb", buffering=0) as file:
            content = digest(file.read())
    except OSError:
        return ABSENT
    if is_settled and sys.platform != "win32":  # There, ctime is the time of creation.
        _vouched[signature] = content
    return content


def digest_of_folders(folders: Iterable[Path]) -> str:
    """It goes by the names and the contents of the files, and not by where the folders lie."""
    files = []
    for top in folders:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__", "tests"})
            files += [(name, digest_of_file(os.path.join(folder, name))) for name in sorted(names)]
    return digest(ascii(files).encode())


def vouchers_for(digests: Iterable[str]) -> dict[str, str]:
    """Returns what another process must `accept`, to know these digests without reading."""
    wanted = set(digests)
    return {status: content for status, content in _vouched.copy().items() if content in wanted}


def accept(vouchers: dict[str, str]) -> None:
    _vouched.update(vouchers)


@dataclass(frozen=True)
class Inputs:
    """The step read `files`, and may have looked for each of `names` in each of `folders`."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


class Files:
    """Looks at each file and folder once, however many steps have it as an input."""

    def __init__(self, working_folder: Path) -> None:
        self._start = str(working_folder)
        self._digests: dict[str, str] = {}
        self._listings: dict[str, set[str]] = {}

    def digests(self, inputs: Inputs) -> dict[str, str]:
        """Returns the digest of each of the inputs that exists."""
        paths = {*inputs.files, *self._candidates(inputs)}
        for path in paths.difference(self._digests):
            self._digests[path] = digest_of_file(os.path.join(self._start, path))
        return {path: self._digests[path] for path in paths if self._digests[path] != ABSENT}

    def _candidates(self, inputs: Inputs) -> Iterator[str]:
        """One listing of a folder rules out nearly all names. Some file systems ignore case."""
        by_first_part = defaultdict(list)
        for name in inputs.names:
            by_first_part[name.partition("/")[0].lower()].append(name)
        for folder in inputs.folders:
            start = os.path.join(folder, "")
            for part in self._listing(folder).intersection(by_first_part):
                yield from (start + name for name in by_first_part[part])

    def _listing(self, folder: str) -> set[str]:
        if folder not in self._listings:
            try:
                names = [".", "..", *os.listdir(os.path.join(self._start, folder))]
            except OSError:
                names = []
            self._listings[folder] = set(map(str.lower, names))
        return self._listings[folder]
