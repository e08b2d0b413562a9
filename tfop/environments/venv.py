"""The virtual environments that the tooling owns. It installs into no other."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run, succeeds
from tfop.base.stamp import Stamp
from tfop.environments import known_good
from tfop.project import VENV_MARKER

# Bazel leaves read-only folders in .tfop, and the last file holds the old path.
_START_AGAIN = "chmod -fR u+w .tfop; rm -rf .tfop .tf_configure.bazelrc"
_PROGRESS = re.compile(
    r"(?m)^ *(Collecting|Downloading|Processing|Requirement already satisfied:|Using cached) .*\n"
)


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

    def install(
        self,
        step: str,
        arguments: list[str],
        recipe: object = None,
        *,
        sections: Sequence[str] = (),
        present: Sequence[str] = (),
    ) -> None:
        """Runs `pip install`, unless this step has run with these arguments and this recipe.

        Args:
          step: What to call it.
          arguments: Those of pip.
          recipe: Whatever else decides what pip installs.
          sections: Those of the table of known versions that bound the packages.
          present: Installed packages whose own requirements must come within the bounds too.
        """
        (self._folder / "stamps").mkdir(exist_ok=True)
        versions = self._known_good(sections)
        stamp = Stamp(self._folder / "stamps" / step, [arguments, recipe, versions])
        if not stamp.is_current():
            if arguments or present:
                print(f"Installing the {step} in {self._folder}")
                self._pip([*arguments, *present], versions)
            stamp.write([])

    def install_package(self, requirement: str, beside: list[str], sections: list[str]) -> None:
        """The requirements `beside` it are installed already, and must stay met."""
        print(f"Installing {requirement} in {self._folder}")
        self._pip([requirement, *beside], self._known_good(sections))

    def compile_bytecode(self) -> None:
        """Without it, an import of TensorFlow takes many seconds. pip would use one core."""
        (packages,) = self._folder.glob("lib/python*/site-packages")
        stamp = Stamp(self._folder / "stamps/bytecode", sorted(packages.glob("*.dist-info")))
        if not stamp.is_current():
            # Some packages hold files that are not meant to compile.
            succeeds([self.python, "-m", "compileall", "-q", "-j0", "-x", "/tests/", packages])
            stamp.write([])

    def _known_good(self, sections: Sequence[str]) -> dict[str, str]:
        return known_good.newest(sections, known_good.version_of(self.python))

    def _pip(self, arguments: list[str], versions: dict[str, str]) -> None:
        def install(constraints: Path) -> None:
            # With --quiet, pip would not say which requirements conflict.
            options = ["--no-compile", "--progress-bar=off", f"--constraint={constraints}"]
            try:
                run([self.python, "-m", "pip", "install", *options, *arguments], "", quiet=True)
            except UserError as error:
                raise UserError(
                    "pip failed, as shown below. Check the network and pyproject.toml. If a "
                    f"package does not exist for this Python, remove {self._folder} and name "
                    "another, as in `make setup PYTHON=python3.12`.\n"
                    + _PROGRESS.sub("", str(error))
                ) from None

        known_good.install_within(versions, install)
