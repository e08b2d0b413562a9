"""Pythons of other systems, which run here under wine or qemu."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tfop.base.files import locked
from tfop.base.process import run
from tfop.base.receipt import Receipt
from tfop.environments import conda
from tfop.environments.python import Environment
from tfop.project import Project

PYTHON = "3.11"  # Each supported TensorFlow has wheels for it.
# NumPy aborts with wine's own copies of these.
_FROM_MICROSOFT = "ucrtbase,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,concrt140"


@dataclass(frozen=True)
class Emulator:
    name: str
    python: list[str]  # The command.
    variables: dict[str, str]
    uv_platform: str
    path_separator: str = ":"
    drive: str = ""  # The one that holds this machine's files.

    def install(self, project: Project, site: Path, *requirements: str | Path) -> None:
        """This machine's Python compiles the bytecode, which is far quicker."""
        options = [f"--target={site}", f"--python-platform={self.uv_platform}"]
        options += ["--only-binary=:all:", "--compile-bytecode"]
        with tempfile.TemporaryDirectory() as scratch:
            here = Environment(project, Path(scratch), PYTHON)
            here.create()
            here.install(*requirements, options=options)

    def seeing(self, *folders: Path) -> dict[str, str]:
        """The variables for a program that imports from these."""
        paths = (f"{self.drive}{folder}" for folder in folders)
        return self.variables | {"PYTHONPATH": self.path_separator.join(paths)}


def qemu(project: Project) -> Emulator:
    program = conda.install(project.downloads / "qemu", ["qemu-execve-aarch64"])
    packages = [f"python={PYTHON}", "libstdcxx", "sysroot_linux-aarch64=2.34"]
    prefix = conda.install(
        project.downloads / f"python-{PYTHON}-aarch64", packages, "linux-aarch64"
    )
    emulator = str(program / "bin/qemu-execve-aarch64")
    variables = {
        "QEMU_LD_PREFIX": str(prefix / "aarch64-conda-linux-gnu/sysroot"),
        "QEMU_SET_ENV": f"LD_LIBRARY_PATH={prefix / 'lib'}",
        "QEMU_EXECVE": emulator,  # It emulates the programs that Python starts, too.
        # By default it has every extension, and emulating those of security is slow.
        "QEMU_CPU": "neoverse-n1",
    }
    python = [emulator, str(prefix / f"bin/python{PYTHON}")]
    return Emulator("qemu", python, variables, "aarch64-manylinux_2_31")


def wine(project: Project) -> Emulator | None:
    """Returns None if this machine lacks wine, which conda-forge does not have."""
    if not (program := shutil.which("wine")):
        return None
    folder = project.downloads / "wine"
    prefix = conda.install(folder / "python", [f"python={PYTHON}", "pip"], "win-64")
    variables = {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEPATH": f"{prefix};{prefix / 'Library/bin'}",
        "WINEDLLOVERRIDES": f"{_FROM_MICROSOFT}=n,b;mscoree,mshtml=",
        "WINEDEBUG": "-all",
        "LC_ALL": "C.UTF-8",  # Otherwise wine cannot see a file with an accent.
    }
    with locked(folder / "prefix.lock"):
        receipt = Receipt(folder / "prefix/tfop-receipt.json", variables)
        if not receipt.holds():
            run(
                [program, "winecfg", "-v", "win10"],
                "wine does not start:",
                env=variables,
                quiet=True,
            )
            receipt.write()
    python = [program, str(prefix / "python.exe")]
    return Emulator("wine", python, variables, "x86_64-pc-windows-msvc", ";", "Z:")
