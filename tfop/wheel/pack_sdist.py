"""Packs the project's sources into an sdist."""

from __future__ import annotations

import gzip
import io
import os
import re
import tarfile
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from stat import S_IXUSR

from tfop.environments.cc_packages import LOCK_FILE
from tfop.environments.wrapped_backend import Installer, WrappedBackend, packages_of_ops_alone
from tfop.project import SPARE_MAKEFILE, Project, versions
from tfop.project.folders import BUILD_FILE_NAMES, build_files
from tfop.project.libraries import C_SUFFIX, CPP_SUFFIXES, HEADER_SUFFIXES
from tfop.project.ops import Workspace, why_bazel_is_needed
from tfop.project.packages import is_built
from tfop.project.sources import publishable_files, source_files, warn_of_untracked
from tfop.wheel import metadata, with_setuptools
from tfop.wheel.artifacts import publish
from tfop.wheel.layout import listed_as_data
from tfop.wheel.members import Member, Members, fix_timestamp, name_in_archive, path_of

# Other hidden files, such as .env, may be private.
_HIDDEN_SOURCES = (".bazel", ".ci", ".clang-format", ".gitattributes", ".gitignore")
_STARTERS = (
    *("Makefile", SPARE_MAKEFILE, "configure.sh", "build_pip_pkg.sh"),
    *("WORKSPACE", "MODULE.bazel", LOCK_FILE),
)
_PKG_INFO = Path("PKG-INFO")


def _visible(paths: Iterable[Path]) -> set[Path]:
    def is_shipped(path: Path) -> bool:
        return all(part[0] != "." or part.startswith(_HIDDEN_SOURCES) for part in path.parts)

    return set(filter(is_shipped, paths))


def _untracked(root: Path, public: set[Path]) -> set[Path]:
    return _visible(source_files(root, through_links=True)) - public


def _sources_of_ops(root: Path, sources: set[Path]) -> list[Path]:
    """What the ops need in an sdist, whatever a backend or MANIFEST.in chooses."""
    folders = [Path("tf"), *Workspace(root).top_folders(), *packages_of_ops_alone(root)]
    # A Bazel package that is no Python package holds the ops' dependencies.
    others = [path.parent for path in build_files(root) if path.parent != root]
    folders += [each.relative_to(root) for each in others if not (each / "__init__.py").exists()]
    data = listed_as_data(root)
    if why_bazel_is_needed(root):  # A py_library may name modules that the backend does not know.
        data |= {x for x in sources if x.suffix == ".py" and (root / x).parent in others}
    # pip runs setup.py in the sdist, where it reads such files as requirements.txt.
    script = (root / "setup.py").read_bytes() if (root / "setup.py").is_file() else b""
    data |= {Path(os.fsdecode(name)) for name in re.findall(rb"""["']([\w./-]+)["']""", script)}
    return [
        path
        for path in sources
        if any(map(path.is_relative_to, folders))
        or path in data
        or path.name in BUILD_FILE_NAMES
        or path.suffix in {*CPP_SUFFIXES, C_SUFFIX, *HEADER_SUFFIXES, ".cu", ".bzl", ".proto"}
        or (path.name == "__init__.py" and any(f.is_relative_to(path.parent) for f in folders))
        or str(path) in _STARTERS
        or str(path).startswith((".bazel", ".gitignore"))
    ]


def _read(sdist: Path) -> Members:
    with tarfile.open(sdist, encoding="utf-8") as archive:
        return {
            path_of(entry.name.partition("/")[2]): Member(file.read(), bool(entry.mode & S_IXUSR))
            for entry in archive
            if (file := archive.extractfile(entry))
        }


def _write(members: Members, sdist: Path, timestamp: int) -> None:
    """The archive names no user and no real time, as those would make each sdist differ."""
    with (
        gzip.GzipFile(sdist, "wb", mtime=timestamp) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for path, member in sorted(members.items()):
            entry = tarfile.TarInfo(name_in_archive(sdist.name.removesuffix(".tar.gz") / path))
            entry.size, entry.mtime, entry.mode = len(member.content), timestamp, member.mode
            archive.addfile(entry, io.BytesIO(member.content))


def _from_own_backend(
    project: Project, installer: Installer | None, public: set[Path], scratch: Path
) -> tuple[str, Members]:
    """Returns the sdist's name, and what may be published of the backend's choice."""
    root, started = project.root, time.time_ns()
    base = WrappedBackend(project, installer).build("sdist", scratch / "base")
    folders = Workspace(root).top_folders()
    members = {
        path: member
        for path, member in _read(base).items()
        if not (is_built(path) and any(map(path.is_relative_to, folders)))
    }

    def was_there(path: Path) -> bool:
        """The backend may add files of its own making, which git cannot track."""
        return path.is_file() and not started <= path.stat().st_mtime_ns <= time.time_ns()

    private = {path for path in members.keys() - public - {_PKG_INFO} if was_there(root / path)}
    warn_of_untracked("the sdist", private.union(_sources_of_ops(root, _untracked(root, public))))
    if folders or why_bazel_is_needed(root):
        text, tensorflow = members[_PKG_INFO].content, versions.of_sdist(project)
        text = metadata.with_requirements(project, text, tensorflow, dynamic=True)
        members[_PKG_INFO] = Member(text)
    return base.name, {path: members[path] for path in members.keys() - private}


def _from_setuptools(project: Project, public: set[Path], scratch: Path) -> tuple[str, Members]:
    """Returns the sdist's name, and the project's files that MANIFEST.in chooses."""
    warn_of_untracked("the sdist", _untracked(project.root, public))
    files = {path: project.root / path for path in _visible(public)}
    base = with_setuptools.sdist(project, files, versions.of_sdist(project), scratch)
    wanted = {*files, *metadata.described_files(project), _PKG_INFO}
    return base.name, {path: member for path, member in _read(base).items() if path in wanted}


def build_sdist(project: Project, folder: Path, installer: Installer | None = None) -> Path:
    root, timestamp = project.root, fix_timestamp()
    described = [] if project.config.build_backend else metadata.described_files(project)
    public = publishable_files(root, needed=described, generated=[Path(LOCK_FILE)])
    with tempfile.TemporaryDirectory() as scratch:
        if project.config.build_backend:
            name, members = _from_own_backend(project, installer, public, Path(scratch))
        else:
            name, members = _from_setuptools(project, public, Path(scratch))
        for path in _sources_of_ops(root, _visible(public) - members.keys()):
            members[path] = Member.of_file(root / path)
        _write(members, Path(scratch, name), timestamp)
        return publish(Path(scratch, name), folder)
