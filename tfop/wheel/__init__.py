"""The one wheel builder, for Bazel and make alike.

This part needs only the standard library. It hands over to a `pack_` module, in a Python that has
the packaging tools, because the user's environment may not have them and must not be changed.
"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass, field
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
    dependencies: list[Path] = field(default_factory=list)  # Libraries for auditwheel to bundle.

    def records(self) -> list[Path]:
        return sorted(path for path in self.files if path.match("python/ops/_*_ops.json"))

    def builds_of(self, abi: str) -> list[Path]:
        """The libraries of the custom_ops that have this ABI, and their records."""
        records = [p for p in self.records() if json.loads(self.files[p].read_text())["abi"] == abi]
        return [record.with_suffix(suffix) for record in records for suffix in (".so", ".json")]

    def abi(self) -> str:
        """The wheel is portable if it has portable ops, and nothing else links TensorFlow."""
        portable = self.builds_of("portable")
        others = [source for path, source in self.files.items() if path not in portable]
        libraries = [path for path in others + self.dependencies if ".so" in path.suffixes]
        marks = (b"libtensorflow", self.tensorflows[0]["library"].encode())
        is_tied = any(mark in path.read_bytes() for path in libraries for mark in marks)
        return "portable" if portable and not is_tied else "native"


def top_package(path: Path, files: dict[Path, Path]) -> Path:
    """The outermost folder with an __init__.py, however deep it lies."""
    packages = [folder for folder in path.parents[:-1] if folder / "__init__.py" in files]
    if not packages:
        raise UserError(
            f"{path} is to be shipped, but is in no Python package. In build_pip_pkg's data "
            "in BUILD, list an op as NAME_py, not NAME_ops_py. For any other file, ship an "
            "__init__.py in its top folder."
        )
    return packages[-1]


def _paths_in_wheel(files: dict[Path, Path]) -> dict[str, str]:
    placed: dict[str, str] = {}
    owners: dict[str, Path] = {}
    for path, source in sorted(files.items()):
        if path.name.endswith("_test.py") or path.name.startswith("libtensorflow"):
            continue
        package = top_package(path, files)
        if owners.setdefault(package.name, package) != package:
            raise UserError(f"{owners[package.name]} and {package} share a name. Rename one.")
        placed[str(path.relative_to(package.parent))] = str(source.absolute())
    if not placed:
        raise UserError("The wheel would be empty. List your ops in build_pip_pkg's data in BUILD.")
    return placed


def _python_with_tools() -> Path:
    for python in (Path(sys.executable), VENV / "bin/python"):
        if succeeds([python, "-m", "tfop.wheel.tools"], cwd=ROOT):
            return python
    with locked(STATE / "setup.lock"):
        venv = Venv(STATE / "wheel-tools")
        venv.install("wheel")
    return venv.python


def publish(archive: Path, folder: Path) -> Path:
    """Copies it whole or not at all, and returns its new path."""
    install_file(archive, folder / archive.name)
    same_version, _, _ = archive.name.rpartition("-")
    for other in folder.glob("*.whl"):
        if other.name != archive.name and other.name.rpartition("-")[0] == same_version:
            print(f"warning: {other} has the same version. Remove it before you install or upload.")
    return folder / archive.name


def _pack(kind: str, job: dict[str, object], folder: Path) -> Path:
    """Writes the archive in `folder`, and returns its path."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder, such as artifacts.")
    python = _python_with_tools()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.json").write_text(json.dumps(job, default=str))
        run([python, "-m", f"tfop.wheel.pack_{kind}", scratch], "Nothing was written.", cwd=ROOT)
        (archive,) = Path(scratch, "done").iterdir()
        return publish(archive, folder)


def build_wheel(contents: Contents, folder: Path) -> Path:
    job = {**vars(contents), "files": _paths_in_wheel(contents.files), "abi": contents.abi()}
    return _pack("wheel", job, folder)


def build_sdist(folder: Path) -> Path:
    return _pack("sdist", {}, folder)


def build_editable(contents: Contents, folder: Path) -> Path:
    """The wheel points to a folder of links, as the root would also expose tfop and tests."""
    links = STATE / "editable"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    for package in {top_package(path, contents.files) for path in contents.files}:
        (links / package.name).symlink_to(ROOT / package)
    job = {"tensorflows": contents.tensorflows, "abi": contents.abi(), "folder": links}
    return _pack("editable", job, folder)
