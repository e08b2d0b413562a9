"""What differs between the systems that the tool runs on."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

IS_LINUX = sys.platform == "linux"
NAME = {"win32": "Windows", "darwin": "macOS"}.get(sys.platform, "Linux")
# This is the tag of what the tool builds here. On Linux, auditwheel chooses it.
WHEEL_TAG = {"Windows": "win_amd64", "macOS": "macosx_12_0_arm64"}.get(NAME, "")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


if sys.platform == "win32":
    import filelock

    @contextmanager
    def folder_locked(folder: Path) -> Iterator[None]:
        """A folder cannot be opened, so a file elsewhere stands for it."""
        name = sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
        with filelock.FileLock(Path(tempfile.gettempdir(), f"tfop-{name}.lock")):
            yield

    @contextmanager
    def interruptions_held() -> Iterator[Callable[[], bool]]:
        held: list[int] = []
        before = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
        try:
            yield lambda: bool(held)
        finally:
            signal.signal(signal.SIGINT, before)

else:
    import fcntl

    @contextmanager
    def folder_locked(folder: Path) -> Iterator[None]:
        """Makes other processes wait, and leaves no file in the folder."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def interruptions_held() -> Iterator[Callable[[], bool]]:
        """Yields a function that says whether one has come."""
        signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        try:
            yield lambda: bool(signal.sigpending() & signals)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
