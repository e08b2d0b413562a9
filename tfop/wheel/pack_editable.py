"""Packs a wheel that only adds a folder of links to sys.path. The root would expose too much."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from auditwheel.wheeltools import InWheel

from tfop.environments.wrapped_backend import packages_of_ops_alone
from tfop.project import Project, versions
from tfop.project.toolkits import Identity
from tfop.wheel import metadata, stage


def _link(project: Project, packages: list[Path]) -> Path:
    links = project.state / "editable"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    for package in packages:
        (links / package.name).symlink_to(project.root / package)
    return links


def pack(project: Project, job: dict[str, Any], base: Path | None, scratch: Path) -> None:
    packages = list(map(Path, job["tops"]))
    if base and not packages:
        shutil.move(base, scratch / "done")
        return
    requirement = versions.requirement(
        [Identity(**each) for each in job["tensorflows"]], job["abi"]
    )
    wheel = base or stage.run_setuptools(project, "wheel", scratch / "stage", requirement)
    with InWheel(wheel, scratch / "done" / wheel.name) as unpacked:
        if base:  # It exposes the packages that it knows.
            packages = sorted(set(packages) & set(packages_of_ops_alone(project.root)))
            (path,) = Path(unpacked).glob("*.dist-info/METADATA")
            path.write_bytes(metadata.with_requirements(project, path.read_bytes(), requirement))
        name = wheel.name.partition("-")[0] + "_ops" * bool(base)
        Path(unpacked, f"{name}.pth").write_text(f"{_link(project, packages)}\n", encoding="utf-8")
