"""Tells a folder that holds an installed TensorFlow from one that holds an op's package."""

from __future__ import annotations

import os
from pathlib import Path

from tfop.doctor.files import holds_tensorflow_itself

_SITE = "lib/python3*/site-packages"


def site_packages(folder: Path) -> Path | None:
    """If `folder` is a virtual or conda environment, or is a folder of installed packages."""
    if any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta")):
        return min(folder.glob(_SITE), default=None)
    return folder if holds_tensorflow_itself(folder / "tensorflow") else None


def site_packages_inside(project: Path) -> Path | None:
    """Of the environment that a project keeps at its top, under any name."""
    return next(filter(None, map(site_packages, sorted(project.iterdir()))), None)


def python_of(folder: Path) -> Path | None:
    """Of the environment that `folder` is or keeps, if that has TensorFlow."""
    folder = Path(os.path.abspath(folder))
    site = (site_packages(folder) or site_packages_inside(folder)) if folder.is_dir() else None
    if site and site.match(_SITE) and holds_tensorflow_itself(site / "tensorflow"):
        return next(filter(Path.exists, [site.parents[2] / "bin/python"]), None)
    return None
