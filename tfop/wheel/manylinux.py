"""Makes a wheel for this Linux fit for others, with strip, patchelf and auditwheel."""

from __future__ import annotations

import json
import os
import sys
import sysconfig
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import copy_files, is_elf
from tfop.base.process import Command, run
from tfop.environments import cc_packages
from tfop.project import Project
from tfop.project.contents import TENSORFLOW_LIBRARIES, Contents, links_cc_packages
from tfop.wheel import metadata, nvidia
from tfop.wheel.members import Member, members_in
from tfop.wheel.wheel_file import Wheel


def _run_tool(command: Command, failure: str, cwd: Path | None = None, **variables: str) -> str:
    """patchelf lies among the scripts of the tool's environment, which need not be active."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    variables |= {"PATH": path, "PYTHONUTF8": "1"}
    return run(command, failure, cwd=cwd, env=variables, quiet=True)


def patchelf(library: Path, *options: str) -> str:
    return _run_tool(["patchelf", *options, library], f"patchelf failed on {library.name}:")


def _needed_by(library: Path) -> list[str]:
    return patchelf(library, "--print-needed").split()


def _is_library(path: Path) -> bool:
    return ".so" in path.suffixes and is_elf(path)


def stripped(files: dict[Path, Path], folder: Path) -> dict[Path, Path]:
    """Replaces each library by a copy in `folder` that holds no path of the build machine."""
    libraries = {path: source for path, source in files.items() if _is_library(source)}
    copy_files(libraries, folder)
    for path in libraries:
        if b"libtfop_simulated_gpu.so" in (folder / path).read_bytes():
            raise UserError(
                f"{path} is built for the simulated GPU, which is only for tests. Build the wheel "
                "again, without --config=simulated_gpu."
            )
        strip = [os.environ.get("STRIP", "strip"), "--strip-unneeded", str(folder / path)]
        run(strip, "Install binutils, or set STRIP.", quiet=True)
        # Setting a path blanks the old one's text, which removing it would leave in the file.
        patchelf(folder / path, "--set-rpath", "")
        patchelf(folder / path, "--remove-rpath")
        if search_path := nvidia.search_path(path, _needed_by(folder / path)):
            patchelf(folder / path, "--set-rpath", search_path)
    return files | {path: folder / path for path in libraries}


def _search_path(library: Path) -> list[str]:
    """The folders in which a library, where it was built, finds its dependencies."""
    rpath = os.fsdecode(patchelf(library, "--print-rpath").rstrip("\n").encode())
    origins = (library.absolute().parent, library.resolve().parent)
    return [entry.replace("$ORIGIN", str(each)) for entry in rpath.split(":") for each in origins]


def _add_licences(project: Project, wheel: Wheel) -> None:
    """Adds those of the cc-packages whose code the wheel holds."""
    description = cc_packages.provide(project)
    for name, package in description["packages"].items():
        # auditwheel adds a hash to the name of each library that it bundles.
        bundled = [f"*.libs/{library.partition('.')[0]}-*" for library in package["libraries"]]
        if package["is_compiled_in"] or any(p.match(b) for p in wheel.members for b in bundled):
            source = Path(description["folder"], "packages", name)
            texts = members_in(source / "info/licenses") | members_in(source / "share/licenses")
            licence = json.loads((source / "info/index.json").read_bytes()).get("license")
            about = (
                f"{name} {package['version']}, from conda-forge. Licence: {licence}.\n"
                "The file names and the symbols of its shared libraries have been changed.\n"
            )
            texts[Path("ABOUT.txt")] = Member(about.encode())
            folder = wheel.dist_info / "licenses/cc-packages" / name
            wheel.members |= {folder / path: text for path, text in texts.items()}


def repaired(project: Project, wheel: Wheel, contents: Contents, scratch: Path) -> Wheel:
    """Bundles the libraries that the wheel needs, with their licences, and finds its tag."""
    libraries = list(filter(_is_library, contents.files.values()))
    stripped({Path(each.name): each for each in contents.dependencies}, scratch / "dependencies")
    search_path = [str(scratch / "dependencies")]
    search_path += [folder for library in libraries for folder in _search_path(library)]
    search_path.append(os.environ.get("LD_LIBRARY_PATH", ""))
    provided = [*TENSORFLOW_LIBRARIES, *nvidia.NEVER_BUNDLED]
    provided += [tf.library for tf in contents.tensorflows]
    _run_tool(
        [
            *(sys.executable, "-m", "auditwheel", "repair", "--plat=auto"),
            *(f"--exclude={library}" for library in provided),
            *("--wheel-dir", scratch / "repaired", wheel.write(scratch / "unrepaired")),
        ],
        "auditwheel cannot make this a manylinux wheel:",
        cwd=scratch,  # In the project, one of its modules could hide one of auditwheel's.
        LD_LIBRARY_PATH=os.pathsep.join(filter(None, search_path)),
    )
    (archive,) = (scratch / "repaired").iterdir()
    wheel = Wheel.read(archive)
    if shared := nvidia.requirements(name for each in libraries for name in _needed_by(each)):
        wheel.metadata = metadata.with_fields(
            wheel.metadata, [f"Requires-Dist: {x}" for x in shared]
        )
    if any(map(links_cc_packages, libraries + contents.dependencies)):
        _add_licences(project, wheel)
    return wheel
