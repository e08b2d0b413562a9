"""Tells a folder that holds an installed TensorFlow from one that holds an op's package."""

from __future__ import annotations

import os
from pathlib import Path

_SITE = "lib/python3*/site-packages"


def is_tensorflow(package: Path) -> bool:
    return package.name == "tensorflow" and os.path.exists(package / "python/framework/ops.py")


def site_packages(folder: Path) -> Path | None:
    """Returns None unless `folder` is a virtual or conda environment, or holds its packages."""
    if any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta")):
        return min(folder.glob(_SITE), default=None)
    return folder if is_tensorflow(folder / "tensorflow") else None


def site_packages_inside(project: Path) -> Path | None:
    """A project may keep an environment at its top, under any name."""
    return next(filter(None, map(site_packages, sorted(project.iterdir()))), None)


def python_of(folder: Path) -> Path | None:
    """Returns the Python of the environment that `folder` is or keeps, if it has TensorFlow."""
    folder = Path(os.path.abspath(folder))
    site = (site_packages(folder) or site_packages_inside(folder)) if folder.is_dir() else None
    if site and site.match(_SITE) and is_tensorflow(site / "tensorflow"):
        return next(filter(Path.exists, [site.parents[2] / "bin/python"]), None)
    return None
