"""Packs FOLDER/job.json into a wheel in FOLDER/done, with setuptools and auditwheel."""

from __future__ import annotations

import json
import os
import sys
import sysconfig
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from tfop.errors import exit_status
from tfop.process import run
from tfop.wheel import stage, versions

# The running TensorFlow and the GPU driver provide these.
_NEVER_BUNDLED = ("libtensorflow*", "libcuda.so*")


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


def pack(scratch: Path) -> None:
    stage.make_reproducible()
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    job = json.loads((scratch / "job.json").read_text())
    files = {name: Path(source) for name, source in job["files"].items()}
    stage.copy_files(files, scratch / "stage")

    search_path = [str(scratch / "dependencies")]
    stage.copy_files({Path(lib).name: Path(lib) for lib in job["dependencies"]}, Path(*search_path))
    for library in Path(*search_path).glob("*"):
        _remove_build_paths(library)
    for name, source in files.items():
        if _is_shared_library(source):
            search_path += _search_path(source)
            _remove_build_paths(scratch / "stage" / name)

    requirement = versions.requirement(job["tensorflows"], job["abi"])
    wheel = stage.run_setuptools("wheel", scratch / "stage", requirement)
    excluded = {*_NEVER_BUNDLED, *(identity["library"] for identity in job["tensorflows"])}
    search_path += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    run(
        [
            *(sys.executable, "-m", "auditwheel", "repair", "--plat=auto"),
            *(f"--exclude={library}" for library in excluded),
            *("--wheel-dir", scratch / "done", wheel),
        ],
        "auditwheel cannot make this a manylinux wheel:",
        env={"LD_LIBRARY_PATH": os.pathsep.join(search_path)},
        quiet=True,
    )


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
