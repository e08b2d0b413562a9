"""The SDK: the Starlark, the headers and the scripts that a build reads.

The tool carries it, and copies it into each project, where it has the layout of tfop's
repository. So Bazel sees one kind of workspace, and no build reads or writes in site-packages.
"""

from __future__ import annotations

import filecmp
import os
from pathlib import Path

from tfop.base.files import install_file, locked, replacing

PACKAGE = Path(__file__).resolve().parents[1]
# The installed tool has the SDK inside its package. Elsewhere the package is a part of the SDK.
HOME = PACKAGE / "sdk" if (PACKAGE / "sdk").is_dir() else PACKAGE.parent
FOLDERS = ("docs", "gpu", "portable", "release", "tf")
# In a copy, it holds the pin that the copy is of. It is written last, and Bazel checks it.
_PIN = Path("pin")
FILES = (
    ".bazelrc",
    ".bazelversion",
    ".clang-format",
    "CHANGELOG.md",
    "LICENSE",
    "MANIFEST.in",
    "MODULE.bazel",
    "WORKSPACE",
    "build_pip_pkg.sh",
    "configure.sh",
    "setup.py",
)


def _files_in(folder: Path) -> list[Path]:
    found = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        found += [Path(parent, name).relative_to(folder) for name in names]
    return found


def files() -> dict[Path, Path]:
    """Maps each path in a copy of the SDK to the running tool's file."""
    paths = [*map(Path, FILES), *(f / path for f in FOLDERS for path in _files_in(HOME / f))]
    found = {path: HOME / path for path in paths if not path.is_relative_to("portable/tests")}
    package = (path for path in _files_in(PACKAGE) if path.parts[0] != "sdk")
    return found | {"tfop" / path: PACKAGE / path for path in package}


def pin_of(folder: Path) -> str | None:
    """Returns the pin that a copy is of, or None if no whole copy is there."""
    return (folder / _PIN).read_text("utf-8") if (folder / _PIN).is_file() else None


def differences(folder: Path) -> dict[Path, Path | None]:
    """Maps each path at which a copy differs from the running tool to its source, or to None."""
    wanted = files()
    found: dict[Path, Path | None] = dict.fromkeys(set(_files_in(folder)) - {*wanted, _PIN})
    for path, source in wanted.items():
        if not ((folder / path).is_file() and filecmp.cmp(source, folder / path, False)):
            found[path] = source
    return found


def copy_to(folder: Path, pin: str) -> None:
    """Writes only what differs, so that nothing is compiled again without need."""
    with locked(folder.with_suffix(".lock")):
        for path, source in differences(folder).items():
            (folder / _PIN).unlink(missing_ok=True)
            if source:
                install_file(source, folder / path)
            else:
                (folder / path).unlink()
        if pin_of(folder) != pin:
            with replacing(folder / _PIN) as partial:
                partial.write_text(pin, "utf-8")
