"""Puts a finished archive in the folder that the user named."""

from __future__ import annotations

import itertools
import zipfile
from contextlib import suppress
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfop.base.errors import UserError
from tfop.base.files import install_file

# It is hidden so that `twine upload artifacts/*` passes over it.
_SUPERSEDED = ".superseded"


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder, such as artifacts.")


def _processor(wheel: Path) -> str:
    """It stands for the system too, as no two of a release's systems spell it alike."""
    return wheel.stem.rpartition("_")[2]


def _share_a_package(first: Path, second: Path) -> bool:
    """Two wheels do if their project was renamed between the builds."""
    with zipfile.ZipFile(first) as one, zipfile.ZipFile(second) as other:
        shared = set(one.namelist()).intersection(other.namelist())
    return any(name.endswith(".so") for name in shared)


def _move_away(wheel: Path) -> None:
    """A wheel of the same name that was moved earlier stays too."""
    first = wheel.parent / _SUPERSEDED
    folders = itertools.chain([first], (first / str(number) for number in itertools.count(2)))
    folder = next(folder for folder in folders if not (folder / wheel.name).exists())
    folder.mkdir(parents=True, exist_ok=True)
    wheel.rename(folder / wheel.name)
    print(f"Moved the earlier wheel {wheel.name} to {folder}")


def _supersede(old: Path, new: Path, *, keep_other_systems: bool) -> None:
    old_project, old_version, *_ = parse_wheel_filename(old.name)
    project, version, *_ = parse_wheel_filename(new.name)
    is_same_version = (old_project, old_version) == (project, version)
    is_same_system = _processor(old) == _processor(new)
    if new.parent.name != "artifacts":  # Another folder may be a collection of all versions.
        if is_same_version and is_same_system:
            print(f"warning: {old} has the same version. Remove it before you install or upload.")
    elif is_same_version:
        if is_same_system or not keep_other_systems:
            _move_away(old)
    elif old_project == project or _share_a_package(old, new):
        _move_away(old)


def publish(archive: Path, folder: Path, *, keep_other_systems: bool = True) -> Path:
    """Copies it whole or not at all, and returns its new path.

    `pip install artifacts/*.whl` must take a new wheel, so the project's earlier ones move away.

    Args:
      archive: A wheel or an sdist.
      folder: The folder to put it in.
      keep_other_systems: Whether this version's wheels for other systems stay, as in a release.
    """
    check_folder(folder)
    published = folder / archive.name
    install_file(archive, published)
    if archive.suffix == ".whl":
        for other in sorted(set(folder.glob("*.whl")) - {published}):
            with suppress(InvalidWheelFilename, zipfile.BadZipFile):  # No build of ours wrote it.
                _supersede(other, published, keep_other_systems=keep_other_systems)
    return published
