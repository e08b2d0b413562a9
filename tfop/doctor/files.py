"""Refusals that come before any file is read."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from tfop.doctor.report import Refusal

MAX_BYTES = 2 << 30
NAME_A_SUBJECT = "Name an op library (.so), a wheel, a package's folder or a model."


def check_is_plain_file(path: Path) -> int:
    """Returns the size."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("not_a_library", "It is not a plain file.", NAME_A_SUBJECT)
    check_size(status.st_size)
    return status.st_size


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        message = f"It has {size / 2**30:.1f} GiB, and doctor reads at most {MAX_BYTES >> 30}."
        fix = "Strip a library's debug data. TensorFlow itself reads no graph of that size."
        raise Refusal("too_large", message, f"{NAME_A_SUBJECT} {fix}")


def check_is_downloaded(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            raise Refusal("not_a_library", "It is a Git LFS pointer.", "Run `git lfs pull`.")


def holds_tensorflow_itself(package: Path) -> bool:
    return package.name == "tensorflow" and os.path.exists(package / "python/framework/ops.py")
