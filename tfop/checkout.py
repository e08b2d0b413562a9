"""The checkout's own files, whether or not git is there."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pathspec

from tfop.errors import UserError
from tfop.paths import ROOT
from tfop.process import run


def source_files() -> list[Path]:
    """Lists what .gitignore does not exclude, and no virtual environment holds."""
    ignored = pathspec.GitIgnoreSpec.from_lines(
        [".git", *(ROOT / ".gitignore").read_text().splitlines()]
    )
    found = []
    for folder, subfolders, files in os.walk(ROOT):
        here = Path(folder).relative_to(ROOT)
        subfolders[:] = [
            name
            for name in subfolders
            if not ignored.match_file(f"{here / name}/")
            and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        found += [here / name for name in files if not ignored.match_file(here / name)]
    return sorted(found)


def copy_checkout(destination: Path) -> None:
    """Makes what a fresh clone would be, with uncommitted changes too."""
    for path in source_files():
        (destination / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, destination / path)


def tracked_files() -> set[Path] | None:
    """What git tracks, or None if the checkout is not in git."""
    try:
        listed = run(["git", "ls-files", "-z"], "", cwd=ROOT, quiet=True)
    except UserError:
        return None
    files = set(map(Path, filter(None, listed.split("\0"))))
    return files if Path("pyproject.toml") in files else None
