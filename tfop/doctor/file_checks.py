"""The checks that come before a file is read."""

from __future__ import annotations

import stat
import zipfile
import zlib
from pathlib import Path

from tfop.doctor.report import Refusal

WHAT_TO_NAME = "Name an op library (.so), a wheel, a package's folder or a model."
# zipfile raises each of these for some damaged archive.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_MAX_BYTES = 2 << 30


def starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


def check_is_plain_file(path: Path) -> int:
    """Returns the size."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("not_a_library", "It is not a plain file.", WHAT_TO_NAME)
    check_size(status.st_size)
    check_is_downloaded(path)
    return status.st_size


def check_size(size: int) -> None:
    if size > _MAX_BYTES:
        message = f"It has {size / 2**30:.1f} GiB, and doctor reads at most {_MAX_BYTES >> 30}."
        fix = "Strip a library's debug data. TensorFlow itself reads no graph of that size."
        raise Refusal("too_large", message, f"{WHAT_TO_NAME} {fix}")


def check_is_downloaded(path: Path) -> None:
    if starts_with(path, b"version https://git-lfs"):
        raise Refusal("not_a_library", "It is a Git LFS pointer.", "Run `git lfs pull`.")
