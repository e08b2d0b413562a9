"""Packs the built packages into a wheel. One for this Linux goes through auditwheel."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import copy_files, is_elf
from tfop.base.process import run
from tfop.project import Project, versions
from tfop.project.toolkits import Identity
from tfop.wheel import graft, licences, own_layout, stage, tagging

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


def _remove_build_paths(library: Path) -> None:
    strip = os.environ.get("STRIP", "strip")
    run([strip, "--strip-unneeded", library], "Install binutils, or set STRIP.", quiet=True)
    # Setting a path blanks the old one's text, which removing it would leave in the file.
    for change in (["--set-rpath", ""], ["--remove-rpath"]):
        run(["patchelf", *change, library], f"patchelf failed on {library.name}:", quiet=True)


def _refuse_simulated(name: Path, library: Path) -> None:
    if b"libtfop_simulated_gpu.so" in library.read_bytes():
        raise UserError(
            f"{name} is built for the simulated GPU, which is only for tests. Build the wheel "
            "again, without --config=simulated_gpu."
        )


def _stage_dependencies(libraries: list[str], folder: Path) -> None:
    copy_files({Path(Path(library).name): Path(library) for library in libraries}, folder)
    for library in folder.glob("*"):
        _remove_build_paths(library)


def _pack_stage(project: Project, job: dict[str, Any], base: Path | None, scratch: Path) -> Path:
    requirement = versions.requirement(
        [Identity(**each) for each in job["tensorflows"]], job["abi"]
    )
    if base:
        packages = list(map(Path, job["packages"]))
        return graft.onto_wheel(project, base, scratch / "stage", packages, requirement)
    return stage.run_setuptools(project, "wheel", scratch / "stage", requirement)


def pack(project: Project, job: dict[str, Any], base: Path | None, scratch: Path) -> None:
    """`base` is the wheel of the project's own backend, if it has one."""
    files = {Path(name): Path(source) for name, source in job["files"].items()}
    if base and not files:
        shutil.move(base, scratch / "done")
        return
    if not files:
        raise UserError("The wheel would be empty. List your ops in build_pip_pkg's data in BUILD.")
    copy_files(files, scratch / "stage")
    own_layout.check_loads(scratch / "stage")
    if job["tag"]:
        if base and "-none-any." not in base.name and job["tag"] != system.WHEEL_TAG:
            raise UserError(
                "The project's own backend compiles code for this machine, so tfop cannot make "
                f"its wheel for {job['tag']}. Build that wheel on such a machine, with pip."
            )
        tagging.retag(_pack_stage(project, job, base, scratch), job["tag"], scratch / "done")
        return
    _stage_dependencies(job["dependencies"], scratch / "dependencies")
    search_path = [str(scratch / "dependencies")]
    for name, source in files.items():
        if ".so" in source.suffixes and is_elf(source):
            _refuse_simulated(name, source)
            search_path += _search_path(source)
            _remove_build_paths(scratch / "stage" / name)

    wheel = _pack_stage(project, job, base, scratch)
    excluded = {*_NEVER_BUNDLED, *(identity["library"] for identity in job["tensorflows"])}
    search_path += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    run(
        [
            *(sys.executable, "-m", "auditwheel", "repair", "--plat=auto"),
            *(f"--exclude={library}" for library in excluded),
            *("--wheel-dir", scratch / ("repaired" if job["cc_packages"] else "done"), wheel),
        ],
        "auditwheel cannot make this a manylinux wheel:",
        env={"LD_LIBRARY_PATH": os.pathsep.join(search_path)},
        quiet=True,
    )
    for repaired in scratch.glob("repaired/*"):
        licences.add(repaired, job["cc_packages"], scratch / "done" / repaired.name)
