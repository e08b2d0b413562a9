"""Packs a wheel that only adds a folder of links to sys.path. The root would expose too much."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from tfop.environments.wrapped_backend import Installer, WrappedBackend, packages_of_ops_alone
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.wheel import metadata, with_setuptools
from tfop.wheel.artifacts import publish
from tfop.wheel.layout import Layout, refuse_empty
from tfop.wheel.members import Member
from tfop.wheel.wheel_file import Wheel


def _path_file(project: Project, packages: list[Path]) -> Member:
    """Links the packages, and returns the .pth file that lets Python find them."""
    links = project.state / "editable"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    for package in packages:
        (links / (package.name or project.config.root_package)).symlink_to(project.root / package)
    line = str(links)
    # Python reads the file line by line, in the encoding of whichever locale it starts in.
    if not (line.isascii() and line.isprintable()):
        line = f"import os, sys; sys.path.append(os.fsdecode({os.fsencode(links)!r}))"
    return Member(f"{line}\n".encode())


def build_editable(
    project: Project, contents: Contents, folder: Path, installer: Installer | None = None
) -> Path:
    layout = Layout(project, contents)
    refuse_empty(project, contents)
    packages = layout.tops()
    with tempfile.TemporaryDirectory() as name:
        scratch, base = Path(name), None
        if project.config.build_backend:
            base = WrappedBackend(project, installer).build("editable", scratch / "base")
            if not packages:
                return publish(base, folder)
        tensorflow = versions.requirement(contents.tensorflows, contents.abi())
        if base:
            wheel = Wheel.read(base)
            wheel.metadata = metadata.with_requirements(project, wheel.metadata, tensorflow)
            # The backend exposes the packages that it knows.
            packages = sorted(set(packages) & set(packages_of_ops_alone(project.root)))
        else:
            wheel = with_setuptools.empty_wheel(project, layout.files(), tensorflow, scratch)
        wheel.members[Path(f"{wheel.name.partition('-')[0]}_ops.pth")] = _path_file(
            project, packages
        )
        return publish(wheel.write(scratch / "done"), folder)
