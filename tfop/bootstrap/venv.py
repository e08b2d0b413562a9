"""The virtual environments that the tooling owns. It installs into no other."""

from __future__ import annotations

import platform
import shutil
import sys
from pathlib import Path

from tfop.errors import UserError
from tfop.paths import PYPROJECT
from tfop.process import run
from tfop.stamp import Stamp


class Venv:
    def __init__(self, folder: Path) -> None:
        """Makes the environment, unless an earlier call did."""
        self.python = folder / "bin/python"
        self._folder = folder
        self._marker = folder / "made-by-tfop"
        if not self._marker.exists():
            self._claim()
        elif self._marker.read_text() != str(folder):
            raise UserError(
                f"{folder} was made in {self._marker.read_text()}, and cannot be moved. "
                "Run `rm -rf .venv .tfop`, then try again."
            )
        if not (folder / "bin/pip").exists() or not self.python.exists():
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
        print(f"Making {self._folder} with Python {platform.python_version()}")
        for stale in ("bin", "stamps"):  # Of an interrupted run, or of a Python that is gone.
            shutil.rmtree(self._folder / stale, ignore_errors=True)
        run(
            [sys.executable, "-m", "venv", self._folder],
            "Python cannot make a virtual environment. On Debian and Ubuntu, install python3-venv.",
            quiet=True,
        )

    def install(self, group: str) -> None:
        """Installs a dependency group of pyproject.toml."""
        (self._folder / "stamps").mkdir(exist_ok=True)
        # Only the groups count, so that a new version number needs no network.
        groups = PYPROJECT.read_text(errors="replace").partition("[dependency-groups]")[2]
        stamp = Stamp(self._folder / "stamps" / group, groups.partition("\n[")[0])
        if not stamp.is_current():
            print(f"Installing the {group} packages of pyproject.toml in {self._folder}")
            self._pip("pip>=25.1")  # For --group.
            self._pip("--group", group)
            stamp.write([])

    def install_package(self, requirement: str) -> None:
        print(f"Installing {requirement} in {self._folder}")
        self._pip(requirement)

    def _pip(self, *arguments: str) -> None:
        run(
            # Without bytecode, each import of TensorFlow takes many seconds.
            [self.python, "-m", "pip", "install", "--quiet", "--compile", *arguments],
            "pip failed, as shown below. Check the network and pyproject.toml. If a package does "
            "not exist for this Python, remove .venv and name another, as in "
            "`make setup PYTHON=python3.12`.",
            cwd=PYPROJECT.parent,
            quiet=True,
        )
