"""Environments that hold one TensorFlow or Triton each. They need .venv's uv."""

from __future__ import annotations

import importlib.util
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run
from tfop.base.stamp import Stamp
from tfop.environments import conda, known_good
from tfop.project import Project

# uv's cache keeps 2 GB of each TensorFlow. That saves downloads, but fills a CI runner's disk.
_FREE_BYTES_FOR_A_CACHE = 25 * 10**9


class Environments:
    def __init__(self, project: Project, *sections: str) -> None:
        """These sections of the known versions bound the packages, as TensorFlow's always does."""
        self._project = project
        self._sections = sections

    @property
    def tools_python(self) -> Path:
        """One that has what `make setup` installs. The running one may be TensorFlow's."""
        if (self._project.venv / "bin/uv").exists():
            return self._project.venv / "bin/python"
        if importlib.util.find_spec("uv"):
            return Path(sys.executable)
        raise UserError("Installing packages in .tfop needs uv. Run `make setup`, which adds it.")

    def _uv(self, *arguments: str | Path) -> list[str | Path]:
        is_roomy = shutil.disk_usage(self._project.root).free > _FREE_BYTES_FOR_A_CACHE
        cache = [] if is_roomy else ["--no-cache"]
        return [self.tools_python, "-m", "uv", "--quiet", *cache, *arguments]

    def interpreter(self, version: str) -> Path:
        """Returns a Python of a version such as 3.10: this one, or else conda-forge's."""
        if version == f"{sys.version_info.major}.{sys.version_info.minor}":
            return Path(sys.executable)
        prefix = self._project.downloads / f"python-{version}"
        return conda.install(prefix, [f"python={version}"], self.tools_python) / "bin/python"

    def _versions_for(self, python_version: str, *requirements: str | Path) -> dict[str, str]:
        """The versions that bound an environment. The nightly may need any package's newest."""
        sections = known_good.tensorflow_sections(requirements)
        if sections != [known_good.LATER]:
            sections = [*self._sections, *sections]
        return known_good.newest(sections, python_version)

    def _install(
        self,
        python_version: str,
        requirements: Sequence[str | Path],
        options: Sequence[str | Path],
        **variables: str,
    ) -> dict[str, str]:
        """With tf-nightly among them, none brings in `tensorflow`, which would overwrite it."""
        command = self._uv("pip", "install", *options)
        # uv would split each of the two files' paths at its spaces.
        with tempfile.NamedTemporaryFile("w") as overrides:
            if any(str(each).startswith("tf-nightly") for each in requirements):
                print("tensorflow; sys_platform == 'never'", file=overrides, flush=True)
                variables["UV_OVERRIDE"] = Path(overrides.name).as_uri()
            return known_good.install_within(
                self._versions_for(python_version, *requirements),
                lambda file: run(
                    [*command, f"--constraints={file.as_uri()}", "--", *requirements],
                    f"uv cannot install {' '.join(map(str, requirements))}:",
                    env=variables,
                    quiet=True,
                ),
            )

    def install(
        self, python: Path, *requirements: str | Path, options: Sequence[str] = (), **variables: str
    ) -> None:
        version = known_good.version_of(python)
        self._install(version, requirements, ["--python", python, *options], **variables)

    def versions_beside(self, python_version: str, *requirements: str) -> dict[str, str]:
        """The known versions that these leave room for. It installs nothing."""
        with tempfile.TemporaryDirectory() as empty:
            options = ["--dry-run", f"--target={empty}", f"--python={self.tools_python}"]
            options.append(f"--python-version={python_version}")
            return self._install(python_version, requirements, options)

    def create(self, folder: Path, python_version: str, *requirements: str | Path) -> Path:
        """Makes a virtual environment in a new folder, and returns its Python."""
        base = self.interpreter(python_version)
        command = self._uv("venv", "--no-project", "--python", base, folder)
        run(command, f"uv cannot make {folder}:", quiet=True)
        if requirements:
            self.install(folder / "bin/python", *requirements)
        return folder / "bin/python"

    @contextmanager
    def temporary(
        self, folder: Path, python_version: str, *requirements: str | Path
    ) -> Iterator[Path]:
        """Yields the Python of an environment that is removed afterwards."""
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield self.create(folder, python_version, *requirements)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def cached(self, python_version: str, *requirements: str) -> Path:
        """Returns the Python of an environment in .tfop. Callers must install nothing in it."""
        listed = " ".join(requirements)
        name = "-".join(re.findall(r"\w+(?:\.\w+)*", f"{listed} py{python_version}"))
        folder = self._project.downloads / "environments" / name
        with locked(folder.with_name(f"{name}.lock")):
            stamp = Stamp(folder / "tfop-stamp.json", [folder, listed])
            versions = self._versions_for(python_version, *requirements)
            bounded = Stamp(folder / "tfop-versions.json", versions)
            if not stamp.is_current():
                print(f"      Installing {listed} for Python {python_version}")
                shutil.rmtree(folder, ignore_errors=True)
                try:
                    stamp.write([], [self.create(folder, python_version, *requirements)])
                except BaseException:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
            elif not bounded.is_current():  # The table was renewed.
                self.install(folder / "bin/python", *requirements, options=["--upgrade"])
            bounded.write([])
        return folder / "bin/python"
