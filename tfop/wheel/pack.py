"""Packs FOLDER/job.json into a wheel in FOLDER/repaired, with setuptools and auditwheel."""

from __future__ import annotations

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from tfop.errors import UserError, exit_status
from tfop.paths import ROOT
from tfop.process import run
from tfop.wheel import project

# The running TensorFlow and the GPU driver provide these.
_NEVER_BUNDLED = ("libtensorflow*", "libcuda.so*")
_EARLIEST_ZIP_TIME = "315532800"
_BUILD_WHEEL = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"


def _search_path(library: Path) -> list[str]:
    """The folders in which a library, where it was built, finds its dependencies."""
    with library.open("rb") as file:
        entries = [
            entry
            for segment in ELFFile(file).iter_segments()
            if isinstance(segment, DynamicSegment)
            for tag in segment.iter_tags()
            for entry in getattr(tag, "runpath", getattr(tag, "rpath", "")).split(":")
        ]
    origins = (library.parent, library.resolve().parent)
    return [
        entry.replace("$ORIGIN", str(origin)) for entry in entries if entry for origin in origins
    ]


def _is_shared_library(path: Path) -> bool:
    with path.open("rb") as file:
        return ".so" in path.suffixes and file.read(4) == b"\x7fELF"


def _remove_build_paths(library: Path) -> None:
    strip = os.environ.get("STRIP", "strip")
    run([strip, "--strip-unneeded", library], "Install binutils, or set STRIP.", quiet=True)
    # Setting a path blanks the old one's text, which removing it would leave in the file.
    for change in (["--set-rpath", ""], ["--remove-rpath"]):
        run(["patchelf", *change, library], f"patchelf failed on {library.name}:", quiet=True)


def _stage(files: dict[str, Path], stage: Path) -> list[str]:
    """Copies the files, and returns the folders that hold their libraries' dependencies."""
    folders = []
    for name, source in files.items():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, stage / name)
        if _is_shared_library(source):
            folders += _search_path(source)
            _remove_build_paths(stage / name)
    return folders


def pack(scratch: Path) -> None:
    os.umask(0o022)  # The modes of the staged files go into the wheel.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ.setdefault("SOURCE_DATE_EPOCH", _EARLIEST_ZIP_TIME)
    job = json.loads((scratch / "job.json").read_text())
    pyproject = project.read_pyproject()
    requirements = project.requirements(pyproject, job["tensorflows"])

    stage = scratch / "stage"
    files = {name: Path(source) for name, source in job["files"].items()}
    for name in [Path("setup.py"), Path("MANIFEST.in"), *project.metadata_files(pyproject)]:
        files[str(name)] = ROOT / name
    dependency_folders = _stage(files, stage)
    (stage / "pyproject.toml").write_text(project.pyproject_text(), encoding="utf-8")
    (stage / "requirements.json").write_text(json.dumps(requirements))

    _run_setuptools(stage, scratch / "plain")
    (wheel,) = (scratch / "plain").glob("*.whl")
    search_path = [*dependency_folders, os.environ.get("LD_LIBRARY_PATH")]
    run(
        [
            *(sys.executable, "-m", "auditwheel", "repair", "--plat=auto"),
            *(f"--exclude={library}" for library in _NEVER_BUNDLED),
            *("--wheel-dir", scratch / "repaired", wheel),
        ],
        "auditwheel cannot make this a manylinux wheel:",
        env={"LD_LIBRARY_PATH": os.pathsep.join(filter(None, search_path))},
        quiet=True,
    )


def _run_setuptools(stage: Path, output: Path) -> None:
    try:
        run([sys.executable, "-I", "-c", _BUILD_WHEEL, output], "", cwd=stage, quiet=True)
    except UserError as error:
        raise UserError(
            f"setuptools refuses the project. Mend pyproject.toml.\n{_without_frames(str(error))}"
        ) from None


def _without_frames(output: str) -> str:
    """Keeps the exception that ends a traceback."""
    _, found, traceback = output.rpartition("Traceback (most recent call last):\n")
    lines = traceback.splitlines()
    start = next((i for i, line in enumerate(lines) if not line.startswith(" ")), 0)
    return "\n".join(lines[start:]) if found else output


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
