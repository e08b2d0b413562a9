"""A project's own files, whether or not git is there."""

from __future__ import annotations

import os
from pathlib import Path

import pathspec

from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.base.process import run

# Stands in for git in a container's copy of the project.
TRACKED_LIST = Path(".tfop/tracked-files")


def source_files(root: Path) -> list[Path]:
    """Lists what .gitignore does not exclude, and no virtual environment holds."""
    # An sdist need not have the file.
    text = (root / ".gitignore").read_bytes() if (root / ".gitignore").exists() else b""
    lines = text.decode("utf-8-sig", "surrogateescape").splitlines()
    ignored = pathspec.GitIgnoreSpec.from_lines([*lines, ".git", "/.tfop", "__pycache__"])
    found = []
    for folder, subfolders, files in os.walk(root):
        here = Path(folder).relative_to(root)
        subfolders[:] = [
            name
            for name in subfolders
            if not ignored.match_file(f"{here / name}/")
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        found += [here / name for name in files if not ignored.match_file(here / name)]
    return sorted(found)


def copy_sources(root: Path, destination: Path) -> None:
    """Makes what a fresh clone would be, with uncommitted changes too."""
    copy_files({path: root / path for path in source_files(root)}, destination)


def tracked_files(root: Path) -> set[Path] | None:
    """What git tracks, or None if the project is not in git."""
    try:
        if (root / TRACKED_LIST).exists():
            listed = (root / TRACKED_LIST).read_text()
        else:
            listed = run(["git", "ls-files", "-z"], "", cwd=root, quiet=True)
    except UserError:
        return None
    files = set(map(Path, filter(None, listed.split("\0"))))
    return files if Path("pyproject.toml") in files else None
