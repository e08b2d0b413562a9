"""A project's own files, whether or not git is there."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import pathspec

import tfop.project.git as git
from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.project.folders import BUILD_FILE_NAMES, walk
from tfop.project.project import LAUNCHER

# This list stands in for git in a container's copy of the project.
TRACKED_LIST = Path(".tfop/tracked-files")
_NEVER_SOURCES = pathspec.GitIgnoreSpec.from_lines([".git", "/.tfop", "/bazel-*", "__pycache__"])
_MOST_NAMED = 5


def source_files(root: Path, *, through_links: bool = False) -> list[Path]:
    """Lists what no .gitignore excludes, and no virtual environment holds."""

    @cache
    def rules_in(folder: Path) -> pathspec.GitIgnoreSpec:
        file = root / folder / ".gitignore"
        text = file.read_bytes() if file.is_file() else b""
        return pathspec.GitIgnoreSpec.from_lines(
            text.decode("utf-8-sig", "surrogateescape").splitlines()
        )

    def is_ignored(path: Path, end: str = "") -> bool:
        # The nearest file that mentions the path decides.
        checks = (rules_in(f).check_file(f"{path.relative_to(f)}{end}") for f in path.parents)
        verdict = next((each.include for each in checks if each.include is not None), False)
        return verdict or _NEVER_SOURCES.match_file(f"{path}{end}")

    def enters(folder: Path) -> bool:
        return not (
            is_ignored(folder.relative_to(root), "/")
            or (folder / "pyvenv.cfg").exists()
            or (folder.is_symlink() and not through_links)
        )

    paths = (
        folder.relative_to(root) / name for folder, files in walk(root, enters) for name in files
    )
    return sorted(path for path in paths if not is_ignored(path))


def copy_sources(root: Path, destination: Path) -> None:
    """Makes what a fresh clone would be, with uncommitted changes too."""
    copy_files({path: root / path for path in source_files(root, through_links=True)}, destination)


def _tracked_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """It enters each submodule, and each link to a folder unless that leads back up."""
    above = (*above, folder.resolve())
    for entry in git.entries(folder):
        path = folder / entry
        if _NEVER_SOURCES.match_file(entry) or (path / "pyvenv.cfg").exists():
            continue
        if path.is_file():
            yield entry
        elif path.is_symlink() and path.is_dir():
            if any(each.is_relative_to(path.resolve()) for each in above):
                continue
            if git.is_in_repository(path):
                yield from (entry / each for each in _tracked_in(path, above))
            else:
                yield from (entry / each for each in source_files(path, through_links=True))
        elif (path / ".git").exists():
            yield from (entry / each for each in _tracked_in(path, above))


def tracked_files(root: Path) -> set[Path] | None:
    """Returns what git tracks, or None if the project is in no repository."""
    if (root / TRACKED_LIST).exists():
        return set(map(Path, os.fsdecode((root / TRACKED_LIST).read_bytes()).split("\0")))
    # An unpacked sdist is no part of a repository that it happens to lie in.
    is_sdist = (root / "PKG-INFO").exists() and not os.path.lexists(root / ".git")
    return set(_tracked_in(root)) if git.is_in_repository(root) and not is_sdist else None


def _named(paths: Iterable[Path]) -> str:
    names = sorted(map(str, paths))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def publishable_files(
    root: Path, needed: Iterable[Path] = (), generated: Iterable[Path] = ()
) -> set[Path]:
    """The files that may leave this machine.

    Args:
      root: The project's folder.
      needed: Files that git must track if they exist, besides those that make it a project.
      generated: Files that git need not track, as a build of ours may just have written them.
    """
    if (tracked := tracked_files(root)) is None:
        return set(source_files(root, through_links=True))
    needed = {LAUNCHER, *map(Path, ("pyproject.toml", ".bazelrc", *BUILD_FILE_NAMES)), *needed}
    if missing := [path for path in needed - tracked if (root / path).is_file()]:
        raise UserError(
            f"Only the files that git tracks are packed, and it does not track {_named(missing)}. "
            "`git add` the project's files. If it is no part of the repository around it, run "
            "`git init` in it first."
        )
    return tracked | {path for path in generated if (root / path).is_file()}


def warn_of_untracked(archive: str, paths: set[Path]) -> None:
    if paths:
        print(
            f"warning: {archive} leaves out {_named(paths)}, which git does not track. If a build "
            "needs them, `git add` them."
        )
