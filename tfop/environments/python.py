"""The Python environments that the tool owns, which uv makes and fills. It changes no other."""

from __future__ import annotations

import functools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import uv

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import Command, run, run_module
from tfop.base.receipt import Receipt
from tfop.environments import conda, known_good
from tfop.project import Project

RUNNING_VERSION = "{}.{}".format(*sys.version_info)
# uv's cache keeps 2 GB of each TensorFlow. That saves downloads, but fills a CI runner's disk.
_FREE_BYTES_FOR_A_CACHE = 25 * 10**9


@functools.cache
def _index_of_pip() -> dict[str, str]:
    """uv reads none of pip's settings, and would ask the public index in place of a mirror."""
    settings = ""
    with suppress(UserError):  # uv and pipx install the tool where there is no pip.
        settings = run_module("pip", ["config", "list"])
    found = dict(re.findall(r"(?m)^(\S+)\.index-url='(.*)'$", settings))
    index = found.get(":env:") or found.get("install") or found.get("global")
    return {"UV_INDEX_URL": index} if index and "UV_INDEX_URL" not in os.environ else {}


def interpreter(project: Project, version: str) -> Path:
    """Returns a Python of a version such as 3.10: this one, or else conda-forge's."""
    if version == RUNNING_VERSION:
        return Path(sys.executable)
    prefix = conda.install(project.downloads / f"python-{version}", [f"python={version}"])
    return prefix / "bin/python"


@dataclass(frozen=True)
class Environment:
    project: Project
    folder: Path
    python_version: str = RUNNING_VERSION
    # These sections of the known versions bound its packages, as its TensorFlow's section does.
    sections: Sequence[str] = ()

    @property
    def python(self) -> Path:
        return self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def _uv(self, arguments: Sequence[str | Path], failure: str, **variables: str) -> None:
        command: list[str | Path] = [uv.find_uv_bin(), "--quiet"]
        if shutil.disk_usage(self.project.root).free < _FREE_BYTES_FOR_A_CACHE:
            command.append("--no-cache")
        run([*command, *arguments], failure, env=_index_of_pip() | variables, quiet=True)

    def create(self, base: str | Path = "") -> Path:
        """Makes it from the Python `base`, or else from one of its version. Returns `python`."""
        base = base or interpreter(self.project, self.python_version)
        command = ["venv", "--no-project", "--allow-existing", f"--python={base}"]
        self._uv([*command, self.folder], f"uv cannot make {self.folder}:")
        return self.python

    def _known_versions(self, requirements: Sequence[str | Path]) -> dict[str, str]:
        of_tensorflow = known_good.tensorflow_sections(requirements)
        if of_tensorflow == [known_good.LATER]:  # The nightly may need any package's newest.
            return known_good.newest(of_tensorflow, self.python_version)
        if any("tensorflow" in section for section in self.sections):
            return known_good.newest(self.sections, self.python_version)
        return known_good.newest([*self.sections, *of_tensorflow], self.python_version)

    def install(
        self,
        *requirements: str | Path,
        options: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """Returns the known versions that the requirements left room for."""
        command = ["pip", "install", f"--python={self.python}", *options]
        failure = f"uv cannot install {' '.join(map(str, requirements))}:"
        variables = dict(variables or {})
        # The two files go by URL, because uv would split their paths at a space.
        with tempfile.TemporaryDirectory() as scratch:
            if any(str(each).startswith("tf-nightly") for each in requirements):
                # No package may bring in `tensorflow`, which would overwrite the nightly.
                Path(scratch, "overrides").write_text("tensorflow; sys_platform == 'never'\n")
                variables["UV_OVERRIDE"] = Path(scratch, "overrides").as_uri()
            return known_good.install_within(
                self._known_versions(requirements),
                lambda bounds: self._uv(
                    [*command, f"--constraints={bounds.as_uri()}", "--", *requirements],
                    failure,
                    **variables,
                ),
            )

    def receipt(self, name: str, requirements: Sequence[str], *more: object) -> Receipt:
        """It stops holding when the folder moves, or the table of known versions changes."""
        recipe = [self.folder, requirements, self._known_versions(requirements), *more]
        return Receipt(self.folder / "receipts" / name, recipe)

    def _make_anew(self, requirements: Sequence[str | Path]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.create()
        if requirements:
            self.install(*requirements)

    def ensure(self, *requirements: str) -> Path:
        """Makes it anew with these packages, unless it was made with them. Returns `python`."""
        with locked(self.folder.with_name(f"{self.folder.name}.lock")):
            receipt = self.receipt("packages", requirements)
            if not (receipt.holds() and self.python.exists()):
                print(f"Installing {' '.join(requirements)} for Python {self.python_version}")
                self._make_anew(requirements)
                receipt.write()
        return self.python

    @contextmanager
    def temporary(self, *requirements: str | Path) -> Iterator[Path]:
        """Makes it with these packages, yields `python`, and removes it."""
        try:
            self._make_anew(requirements)
            yield self.python
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)


def cached_python(
    project: Project, python_version: str, *requirements: str, sections: Sequence[str] = ()
) -> Path:
    """Returns the Python of an environment in .tfop. Callers must install nothing in it."""
    name = "-".join(re.findall(r"\w+(?:\.\w+)*", f"{' '.join(requirements)} py{python_version}"))
    folder = project.downloads / "environments" / name
    return Environment(project, folder, python_version, sections).ensure(*requirements)


def versions_beside(project: Project, python_version: str, *requirements: str) -> dict[str, str]:
    """The known versions that these leave room for. It installs nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        empty = Environment(project, Path(scratch), python_version)
        empty.create(sys.executable)
        options = ["--dry-run", f"--python-version={python_version}"]
        return empty.install(*requirements, options=options)


def install_beside(project: Project, python: str, site: Path, *requirements: str | Path) -> None:
    """Installs in the folder `site` what an installer would add to the environment of `python`."""
    command: Command = [uv.find_uv_bin(), "pip", "install", f"--python={python}", "--color=never"]
    failure = "uv cannot install the wheel's requirements:"
    options = ["--dry-run", "--break-system-packages", "--", *requirements]
    plan = run([*command, *options], failure, env=_index_of_pip(), quiet=True)
    added = re.findall(r"(?m)^ \+ ([\w.-]+==\S+)$", plan)
    files = [each for each in requirements if isinstance(each, Path)]
    options = ["--no-deps", f"--target={site}", "--", *files, *added]
    run([*command, *options], failure, env=_index_of_pip(), quiet=True)
