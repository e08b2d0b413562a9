"""Writing files so that an interruption leaves the old one whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from tfop.base.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def install_file(source: Path, destination: Path) -> None:
    """Copies without disturbing a process that has the old file open."""
    with replacing(destination) as partial:
        shutil.copyfile(source, partial)


def copy_files(files: Mapping[Path, Path], folder: Path) -> None:
    """`files` maps each path in `folder` to its source. Of the mode, only "executable" stays."""
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
        (folder / name).chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def write_script(path: Path, lines: list[str]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(os.fsencode("\n".join(["#!/bin/sh", *lines, ""])))
        partial.chmod(0o755)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Makes other processes that lock `path` wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path):
        yield


def user_cache(name: str) -> Path:
    """Returns a folder for what belongs to no project."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tfop")
    root = Path(os.path.abspath(os.path.expanduser(os.environ.get("TFOP_CACHE") or usual)))
    with suppress(OSError):
        (root / name).mkdir(parents=True, exist_ok=True)
    if not os.access(root / name, os.W_OK):
        raise UserError(f"tfop cannot write its cache in {root}. Set TFOP_CACHE to a folder.")
    return root / name
