"""A project's folders and files, as Bazel sees them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from tfop.base.errors import UserError

BUILD_FILE_NAMES = ("BUILD.bazel", "BUILD")  # Bazel prefers the first.


def build_file_in(folder: Path) -> Path | None:
    return next((folder / name for name in BUILD_FILE_NAMES if (folder / name).is_file()), None)


def ignored_folders(root: Path) -> set[Path]:
    ignore = root / ".bazelignore"
    lines = ignore.read_text("utf-8-sig", "replace").splitlines() if ignore.exists() else []
    return {root / line.strip() for line in lines if line.strip()}


def walk(top: Path, enters: Callable[[Path], bool]) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder with its files. It follows a link, unless that leads back up."""

    def leads_back(path: Path) -> bool:
        above = (each.resolve() for each in path.parents if each.is_relative_to(top))
        return path.is_symlink() and any(each.is_relative_to(path.resolve()) for each in above)

    for folder, subfolders, files in os.walk(top, followlinks=True):
        paths = (Path(folder, name) for name in sorted(subfolders))
        subfolders[:] = [path.name for path in paths if enters(path) and not leads_back(path)]
        yield Path(folder), files


def holds_sources(folder: Path) -> bool:
    """A hidden folder, a virtual environment and Bazel's outputs hold none."""
    is_bazels = folder.name.startswith("bazel-") and folder.is_symlink()
    return not (folder.name[0] == "." or is_bazels or os.path.exists(folder / "pyvenv.cfg"))


def build_files(root: Path) -> Iterator[Path]:
    """Yields each once, though a link may give its folder a second name."""
    ignored = ignored_folders(root)

    def enters(folder: Path) -> bool:
        target = folder.resolve() if folder.is_symlink() else None
        is_second_name = target and target.is_relative_to(root.resolve())
        return holds_sources(folder) and folder not in ignored and not is_second_name

    for folder, _ in walk(root, enters):
        if build_file := build_file_in(folder):
            yield build_file


def _segments(pattern: str) -> list[str]:
    segments = pattern.split("/")
    if {"", ".", ".."} & set(segments) or any("**" in s and s != "**" for s in segments):
        raise ValueError(f"{pattern!r} has an empty part, . or .., or ** within a name")
    return segments


def _matches(segment: str, name: str) -> bool:
    if name[0] == "." and segment[0] != "." and segment != "*":
        return False
    return bool(re.fullmatch(".*".join(map(re.escape, segment.split("*"))), name, re.S))


def _found(folder: Path, segments: list[str], enters: Callable[[Path], bool]) -> Iterator[Path]:
    first, *rest = segments
    if first == "**":
        for each, _ in walk(folder, enters):
            yield from _found(each, rest or ["*"], enters)
        return
    candidates = folder.iterdir() if "*" in first else [folder / first]
    for path in (each for each in candidates if _matches(first, each.name)):
        if not rest and path.is_file():
            yield path
        elif rest and path.is_dir() and enters(path):
            yield from _found(path, rest, enters)


def glob(
    folder: Path, include: list[str], exclude: list[str], ignored: Collection[Path] = ()
) -> list[str]:
    """Matches as Bazel's glob does: files only, and none from another package."""

    def enters(path: Path) -> bool:
        return path not in ignored and not build_file_in(path)

    def matches(patterns: list[str]) -> set[Path]:
        return {path for each in patterns for path in _found(folder, _segments(each), enters)}

    def is_excluded_by_its_ends(name: str) -> bool:
        # Bazel takes this short cut for HEAD**/*TAIL, and so excludes hidden files too.
        ends = (re.fullmatch(r"([^*]*)\*\*/\*([^*]*)", pattern) for pattern in exclude)
        return any(name.startswith(m[1]) and name.endswith(m[2]) for m in ends if m)

    names = (str(path.relative_to(folder)) for path in matches(include) - matches(exclude))
    return sorted(name for name in names if not is_excluded_by_its_ends(name))


def package_folder(root: Path, package: str) -> Path:
    """The folder of a label's package, which must be one to Bazel too."""
    folder = root / package
    if any(map(folder.is_relative_to, ignored_folders(root))):
        raise UserError(f".bazelignore lists {package}. Remove that line, or mend the label.")
    if not build_file_in(folder):
        raise UserError(f"{package or folder} has no BUILD file. Create it, or mend the label.")
    return folder
