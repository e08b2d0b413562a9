"""Packs the project's sources into an sdist."""

from __future__ import annotations

import gzip
import io
import os
import tarfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tfop.base.files import copy_files
from tfop.environments.cc_packages import LOCK_FILE
from tfop.environments.wrapped_backend import packages_of_ops_alone
from tfop.project import SPARE_MAKEFILE, Project, versions
from tfop.project.folders import BUILD_FILE_NAMES, build_files
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, HEADER_SUFFIXES
from tfop.project.ops import Workspace, why_bazel_is_needed
from tfop.project.packages import is_built
from tfop.project.sources import publishable_files, source_files, warn_of_untracked
from tfop.wheel import metadata, stage

# Other hidden files, such as .env, may be private.
_HIDDEN_SOURCES = (".bazel", ".ci", ".clang-format", ".gitattributes", ".gitignore")
_STARTERS = (
    *("Makefile", SPARE_MAKEFILE, "configure.sh", "build_pip_pkg.sh"),
    *("WORKSPACE", "MODULE.bazel", LOCK_FILE),
)
# Each file's content, and whether it is a program.
Members = dict[Path, tuple[bytes, bool]]


def _visible(paths: Iterable[Path]) -> set[Path]:
    def is_shipped(path: Path) -> bool:
        return all(part[0] != "." or part.startswith(_HIDDEN_SOURCES) for part in path.parts)

    return set(filter(is_shipped, paths))


def _untracked(root: Path, public: set[Path]) -> set[Path]:
    return _visible(source_files(root, through_links=True)) - public


def _sources_of_ops(root: Path, sources: set[Path]) -> list[Path]:
    """What the ops need besides the files that the project's own backend chose."""
    folders = [Path("tf"), *Workspace(root).top_folders(), *packages_of_ops_alone(root)]
    # A Bazel package that is no Python package holds the ops' dependencies.
    others = (path.parent for path in build_files(root) if path.parent != root)
    folders += [each.relative_to(root) for each in others if not (each / "__init__.py").exists()]
    return [
        path
        for path in sources
        if any(map(path.is_relative_to, folders))
        or path.name in BUILD_FILE_NAMES
        or path.suffix in {*CPP_SUFFIXES, C_SUFFIX, *HEADER_SUFFIXES, ".cu", ".bzl"}
        or (path.name == "__init__.py" and any(f.is_relative_to(path.parent) for f in folders))
        or str(path) in _STARTERS
        or str(path).startswith((".bazel", ".gitignore"))
    ]


def _read(sdist: Path) -> Members:
    with tarfile.open(sdist) as archive:
        return {
            Path(*Path(member.name).parts[1:]): (file.read(), bool(member.mode & 0o100))
            for member in archive
            if (file := archive.extractfile(member))
        }


def _write(members: Members, sdist: Path) -> None:
    """With no time and no user, which would make each sdist differ."""
    epoch = int(os.environ["SOURCE_DATE_EPOCH"])
    with (
        gzip.GzipFile(sdist, "wb", mtime=epoch) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for path, (content, is_program) in sorted(members.items()):
            member = tarfile.TarInfo(f"{sdist.name.removesuffix('.tar.gz')}/{path}")
            member.size, member.mtime = len(content), epoch
            member.mode = 0o755 if is_program else 0o644
            archive.addfile(member, io.BytesIO(content))


def _private_members(root: Path, members: Members, public: set[Path], started: int) -> set[Path]:
    """What a backend took from the project, though git does not track it. It may add its own."""

    def was_there(path: Path) -> bool:
        return path.is_file() and not started <= path.stat().st_mtime_ns <= time.time_ns()

    others = members.keys() - public - {Path("PKG-INFO")}
    return {path for path in others if was_there(root / path)}


def _with_ops(project: Project, members: Members, started: int) -> Members:
    root, folders = project.root, Workspace(project.root).top_folders()
    public = publishable_files(root, generated=[Path(LOCK_FILE)])
    members = {
        path: member
        for path, member in members.items()
        if not (is_built(path) and any(map(path.is_relative_to, folders)))
    }
    private = _private_members(root, members, public, started)
    untracked = _sources_of_ops(root, _untracked(root, public))
    warn_of_untracked("the sdist", private.union(untracked))
    members = {path: member for path, member in members.items() if path not in private}
    for path in _sources_of_ops(root, _visible(public) - members.keys()):
        members[path] = (root / path).read_bytes(), os.access(root / path, os.X_OK)
    if folders or why_bazel_is_needed(root):
        text, _ = members[Path("PKG-INFO")]
        text = metadata.with_requirements(project, text, versions.of_sdist(project), dynamic=True)
        members[Path("PKG-INFO")] = text, False
    return members


def pack(project: Project, job: dict[str, Any], base: Path | None, scratch: Path) -> None:
    if base:
        _write(_with_ops(project, _read(base), job["started"]), scratch / "done" / base.name)
        return
    public = publishable_files(project.root, metadata.described_files(project), [Path(LOCK_FILE)])
    warn_of_untracked("the sdist", _untracked(project.root, public))
    files = {path: project.root / path for path in _visible(public)}
    copy_files(files, scratch / "stage")
    sdist = stage.run_setuptools(project, "sdist", scratch / "stage", versions.of_sdist(project))
    members = _read(sdist)
    for lent in set(stage.SETUP_FILES) - files.keys():
        del members[lent]
    _write(members, scratch / "done" / sdist.name)
