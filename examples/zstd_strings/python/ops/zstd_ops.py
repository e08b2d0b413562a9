"""The Python functions of the Zstandard ops."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ._zstd_ops_functions import zstd_compress, zstd_decompress


def log_dictionary() -> bytes:
    """Text that log lines in JSON have in common. With it, even one short line gets smaller."""
    return (Path(__file__).parents[2] / "log_lines.dict").read_bytes()


def compress(text: Any, level: int = 3, dictionary: bytes = b"") -> Any:
    """Makes a Zstandard frame of each string. A saved model holds the dictionary."""
    return zstd_compress(text, level=level, dictionary=dictionary)


def decompress(frames: Any, dictionary: bytes = b"", max_size: int = 1 << 28) -> Any:
    """Undoes `compress`, and refuses a frame that holds more than `max_size` bytes."""
    return zstd_decompress(frames, max_size=max_size, dictionary=dictionary)
