"""The one wheel builder, for Bazel and make alike.

This part needs only the standard library. It hands over to `pack`, in a Python that has the
packaging tools, because the user's environment may not have them and must not be changed.
"""

from __future__ import annotations

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tfop.bootstrap.venv import Venv
from tfop.errors import UserError
from tfop.files import install_file, locked
from tfop.paths import ROOT, STATE, VENV
from tfop.probes import Facts
from tfop.process import run, succeeds


@dataclass(frozen=True)
class Contents:
    files: dict[Path, Path]  # From a path in the checkout to the file that has its content.
    tensorflows: list[Facts]  # The identities of what the libraries were built against.


def _paths_in_wheel(files: dict[Path, Path]) -> dict[str, str]:
    """The outermost folder with an __init__.py is the top-level package, however deep it lies."""
    placed: dict[str, str] = {}
    owners: dict[str, Path] = {}
    for path, source in sorted(files.items()):
        if path.name.endswith("_test.py") or path.name.startswith("libtensorflow"):
            continue
        packages = [folder for folder in path.parents[:-1] if folder / "__init__.py" in files]
        if not packages:
            raise UserError(
                f"{path} is to be shipped, but is in no Python package. In build_pip_pkg's data "
                "in BUILD, list an op as NAME_py, not NAME_ops_py. For any other file, ship an "
                "__init__.py in its top folder."
            )
        package = packages[-1]
        if owners.setdefault(package.name, package) != package:
            raise UserError(f"{owners[package.name]} and {package} share a name. Rename one.")
        placed[str(path.relative_to(package.parent))] = str(source.absolute())
    if not placed:
        raise UserError("The wheel would be empty. List your ops in build_pip_pkg's data in BUILD.")
    return placed


def _python_with_tools() -> Path:
    for python in (VENV / "bin/python", Path(sys.executable)):
        if succeeds([python, "-m", "tfop.wheel.tools"], cwd=ROOT):
            return python
    with locked(STATE / "setup.lock"):
        venv = Venv(STATE / "wheel-tools")
        venv.install("wheel")
    return venv.python


def build_wheel(contents: Contents, folder: Path) -> Path:
    """Writes the wheel in `folder`, whole or not at all, and returns its path."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the wheel, such as artifacts.")
    job = {"files": _paths_in_wheel(contents.files), "tensorflows": contents.tensorflows}
    python = _python_with_tools()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.json").write_text(json.dumps(job))
        command = [str(python), "-m", "tfop.wheel.pack", scratch]
        run(command, "No wheel was written.", cwd=ROOT)
        (wheel,) = Path(scratch, "repaired").glob("*.whl")
        install_file(wheel, folder / wheel.name)
    return folder / wheel.name
