"""`toolchain`: fills a repository of release/toolchains.bzl."""

from __future__ import annotations

from pathlib import Path

from tfop.environments import cross, manylinux
from tfop.project import Project


def run(project: Project, kind: str, folder: Path) -> None:
    manylinux.lay_out(folder, cross.tools_of(project, kind))
