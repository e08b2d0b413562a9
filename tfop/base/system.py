"""What differs between the systems that the tool runs on."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

IS_LINUX = sys.platform == "linux"
NAME = {"win32": "Windows", "darwin": "macOS"}.get(sys.platform, "Linux")
# That of what the tool builds here. On Linux, auditwheel chooses it.
WHEEL_TAG = {"Windows": "win_amd64", "macOS": "macosx_12_0_arm64"}.get(NAME, "")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


if sys.platform == "win32":
    import msvcrt

    def lock(descriptor: int) -> None:
        while True:
            with suppress(OSError):  # Each try gives up after ten seconds.
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)

    def open_to_lock(folder: Path) -> int:
        """A folder cannot be opened, so a file elsewhere stands for it."""
        name = sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
        return os.open(Path(tempfile.gettempdir(), f"tfop-{name}.lock"), os.O_CREAT | os.O_RDWR)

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

    def lock(descriptor: int) -> None:
        """Waits for other processes. It holds until the descriptor is closed."""
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def open_to_lock(folder: Path) -> int:
        return os.open(folder, os.O_RDONLY)

    @contextmanager
    def interruptions_held() -> Iterator[Callable[[], bool]]:
        """Yields a function that says whether one has come."""
        signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        try:
            yield lambda: bool(signal.sigpending() & signals)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
