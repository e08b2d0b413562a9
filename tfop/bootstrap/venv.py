"""The virtual environments that the tooling owns. It installs into no other."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run, succeeds
from tfop.base.stamp import Stamp
from tfop.project import VENV_MARKER

# Bazel leaves read-only folders in .tfop, and the last file holds the old path.
_START_AGAIN = "chmod -fR u+w .tfop; rm -rf .tfop .tf_configure.bazelrc"


class Venv:
    def __init__(self, folder: Path) -> None:
        """Makes the environment, unless an earlier call did."""
        programs = folder / ("Scripts" if os.name == "nt" else "bin")
        self.python = programs / ("python.exe" if os.name == "nt" else "python")
        self._folder = folder
        self._marker = folder / VENV_MARKER
        if not self._marker.exists():
            self._claim()
        elif self._marker.read_text() != str(folder):
            command = _START_AGAIN + " .venv" * (folder.name == ".venv")  # Or it is the user's.
            raise UserError(
                f"{folder} was made in {self._marker.read_text()}, and cannot be moved. "
                f"Run `{command}`, then try again."
            )
        if not shutil.which("pip", path=programs) or not self.python.exists():
            self._create()

    def _claim(self) -> None:
        if self._folder.exists() and any(self._folder.iterdir()):
            raise UserError(
                f"{self._folder} was not made by `make setup`, which leaves your environments "
                "alone. Move it away and try again. To build against it instead, activate it "
                "and run `make pip_pkg`, or ./configure.sh and your own Bazel."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._marker.write_text(str(self._folder))

    def _create(self) -> None:
        python = os.environ.get("PYTHON") or sys.executable
        print(f"Making {self._folder} with {python}")
        for stale in ("bin", "stamps"):  # Of an interrupted run, or of a Python that is gone.
            shutil.rmtree(self._folder / stale, ignore_errors=True)
        run(
            [python, "-m", "venv", self._folder],
            "Python cannot make a virtual environment. On Debian and Ubuntu, install python3-venv.",
            quiet=True,
        )

    def install(self, step: str, arguments: list[str], recipe: object = None) -> None:
        """Runs `pip install`, unless this step has run with these arguments and this recipe."""
        (self._folder / "stamps").mkdir(exist_ok=True)
        stamp = Stamp(self._folder / "stamps" / step, [arguments, recipe])
        if arguments and not stamp.is_current():
            print(f"Installing the {step} in {self._folder}")
            self._pip(*arguments)
            stamp.write([])

    def install_package(self, requirement: str) -> None:
        print(f"Installing {requirement} in {self._folder}")
        self._pip(requirement)

    def compile_bytecode(self) -> None:
        """Without it, an import of TensorFlow takes many seconds. pip would use one core."""
        (packages,) = self._folder.glob("lib/python*/site-packages")
        stamp = Stamp(self._folder / "stamps/bytecode", sorted(packages.glob("*.dist-info")))
        if not stamp.is_current():
            # Some packages hold files that are not meant to compile.
            succeeds([self.python, "-m", "compileall", "-q", "-j0", "-x", "/tests/", packages])
            stamp.write([])

    def _pip(self, *arguments: str) -> None:
        run(
            [self.python, "-m", "pip", "install", "--quiet", "--no-compile", *arguments],
            "pip failed, as shown below. Check the network and pyproject.toml. If a package does "
            f"not exist for this Python, remove {self._folder} and name another, as in "
            "`make setup PYTHON=python3.12`.",
            quiet=True,
        )
