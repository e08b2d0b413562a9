"""What check_op asks of the operating system. Only Linux has all of it."""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

IS_LINUX = sys.platform == "linux"


def c_function(name: str) -> Any:
    """Returns a function that this process has from glibc or a sanitizer, or else None."""
    return getattr(ctypes.CDLL(None), name, None) if IS_LINUX else None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if IS_LINUX else os.cpu_count() or 1
