"""Builds a wheel, an sdist or an editable wheel.

This part needs only the standard library. It hands over to pack.py, in a Python that has the
packaging tools, because the user's environment may not have them and must not be changed.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import install_file
from tfop.base.process import run
from tfop.environments import cc_packages
from tfop.project import Project
from tfop.project.contents import Contents
from tfop.wheel.layout import Layout


@dataclass(frozen=True)
class Installer:
    """What pip or uv has prepared for the project's own backend."""

    python: str | None = None
    settings: object = None


_NONE = Installer()


def _serves(wheel: Path) -> tuple[str, str]:
    """The version, and the processor that ends the tag. No two systems spell that alike."""
    version, _, platform = wheel.stem.rpartition("-")
    return version, platform.rpartition("_")[2]


def publish(archive: Path, folder: Path) -> Path:
    """Copies it whole or not at all, and returns its new path."""
    install_file(archive, folder / archive.name)
    for other in folder.glob("*.whl"):
        if other.name != archive.name and _serves(other) == _serves(archive):
            print(f"warning: {other} has the same version. Remove it before you install or upload.")
    return folder / archive.name


def _pack(project: Project, job: dict[str, object], folder: Path, installer: Installer) -> Path:
    """Writes the archive in `folder`, and returns its path."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder, such as artifacts.")
    with tempfile.TemporaryDirectory() as scratch:
        job = {**job, "root": project.root, "installer": vars(installer)}
        Path(scratch, "job.json").write_text(json.dumps(job, default=str))
        command = [sys.executable, "-m", "tfop.wheel.pack", scratch]
        try:
            print(run(command, "", cwd=project.sdk, quiet=True), end="")
        except UserError as error:
            raise UserError(f"{str(error).removeprefix('error: ')}\nNothing was written.") from None
        (archive,) = Path(scratch, "done").iterdir()
        return publish(archive, folder)


def _describe(contents: Contents, layout: Layout) -> dict[str, object]:
    return {
        "tensorflows": [vars(each) for each in contents.tensorflows],
        "abi": contents.abi(),
        "dependencies": contents.dependencies,
        "files": {str(path): source for path, source in layout.files().items()},
        "packages": layout.op_packages(),
        "tops": layout.tops(),
    }


def build_wheel(
    project: Project, contents: Contents, folder: Path, installer: Installer = _NONE, tag: str = ""
) -> Path:
    """`tag` is the platform's, if the libraries are not for this Linux."""
    job = _describe(contents, Layout(project.root, contents))
    job["tag"] = tag or system.WHEEL_TAG
    # The path of their folder is in each library that links one.
    libraries = [source for path, source in contents.files.items() if ".so" in path.suffixes]
    uses_any = any(
        b"/cc-packages/" in path.read_bytes() for path in libraries + contents.dependencies
    )
    job["cc_packages"] = cc_packages.provide(project) if uses_any else None
    return _pack(project, {**job, "kind": "wheel"}, folder, installer)


def build_editable(
    project: Project, contents: Contents, folder: Path, installer: Installer = _NONE
) -> Path:
    job = _describe(contents, Layout(project.root, contents))
    return _pack(project, {**job, "kind": "editable"}, folder, installer)


def build_sdist(project: Project, folder: Path, installer: Installer = _NONE) -> Path:
    return _pack(project, {"kind": "sdist", "started": time.time_ns()}, folder, installer)
