"""`make setup`: gives a project its .venv, with TensorFlow, Bazel and the linters."""

from __future__ import annotations

import importlib.metadata
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import succeeds
from tfop.base.receipt import Receipt
from tfop.environments import bazel, known_good, linters, tools
from tfop.environments.python import Environment
from tfop.environments.requirements import of_tests
from tfop.project import VENV_MARKER, Project, pin, versions
from tfop.project.config import table

_SCRIPTS = ("configure.sh", "build_pip_pkg.sh", ".ci/run")
# Bazel leaves read-only folders in .tfop, and the last file holds the old path.
_START_AGAIN = "chmod -fR u+w .tfop; rm -rf .tfop .tf_configure.bazelrc"


def _claim(folder: Path) -> None:
    """Refuses a folder that is the user's, or that has moved."""
    marker = folder / VENV_MARKER
    if marker.exists():
        if (place := os.fsdecode(marker.read_bytes())) != str(folder):
            # Beside a .tfop/venv, a .venv is the user's.
            command = f"{_START_AGAIN} .venv" if folder.name == ".venv" else _START_AGAIN
            raise UserError(
                f"{folder} was made in {place}, and cannot be moved. "
                f"Run `{command}`, then try again."
            )
    elif folder.exists() and any(folder.iterdir()):
        raise UserError(
            f"{folder} was not made by `make setup`, which leaves your environments alone. "
            "Move it away and try again."
        )
    else:
        folder.mkdir(parents=True, exist_ok=True)
        marker.write_bytes(os.fsencode(folder))


def _venv(project: Project) -> Environment:
    _claim(project.venv)
    venv = Environment(project, project.venv)
    if not venv.python.exists():  # It is new, or the Python that it was made from is gone.
        base = os.environ.get("PYTHON") or sys.executable
        print(f"Making {venv.folder} with {base}")
        for stale in ("bin", "receipts"):
            shutil.rmtree(venv.folder / stale, ignore_errors=True)
        venv.create(shutil.which(base) or base)
    return replace(venv, python_version=known_good.version_of(venv.python))


def _install(
    venv: Environment, receipt: Receipt, requirements: list[str], options: list[str]
) -> None:
    print(f"Installing the {receipt.path.name} in {venv.folder}")
    try:
        venv.install(*requirements, options=options)
    except UserError as error:
        raise UserError(
            f"{error}\nCheck the network and pyproject.toml. If a package does not exist for "
            f"this Python, remove {venv.folder} and name another, as in "
            "`make setup PYTHON=python3.12`."
        ) from None
    receipt.write()


def _installed_tensorflow(venv: Environment) -> list[str]:
    folders = [str(each) for each in venv.folder.glob("lib/python*/site-packages")]
    found = importlib.metadata.distributions(path=folders)
    pins = [f"{each.name}=={each.version}" for each in found if each.name]
    return [each for each in pins if known_good.name_of(each) in versions.DISTRIBUTIONS]


def _add_tools(venv: Environment, of_tensorflow: list[str]) -> None:
    project = venv.project
    tool = list(tools.REQUIREMENTS)
    if not project.holds_tool:
        tool = [pin.pinned(project.config.build_requirements)]
    # TensorFlow's section is there for what the tool shares with it.
    venv = replace(venv, sections=[known_good.TOOLS, *of_tensorflow])
    if not (receipt := venv.receipt("tools", [*tool, *tools.FOR_AUTHORS])).holds():
        # The pin of a folder stays the same when the tool in it changes.
        _install(venv, receipt, [*tool, *tools.FOR_AUTHORS], ["--reinstall-package=tfop"])


def _add_packages(venv: Environment) -> None:
    project = venv.project
    own, listed = of_tests(project), versions.any_listed(project)
    installed = _installed_tensorflow(venv)
    if name := versions.tensorflow_among(own):
        # Otherwise uv would take the newest, which the project may not serve.
        tensorflow = [f"{name}{Requirement(listed).specifier}"]
        sections = known_good.tensorflow_sections(own + tensorflow)
    elif installed:
        # One that the user has put there stays, unless another package needs another version.
        tensorflow = list(map(known_good.name_of, installed))
        sections = known_good.tensorflow_sections(installed)
    else:
        tensorflow = [listed]
        sections = known_good.tensorflow_sections(tensorflow)
    _add_tools(venv, sections)

    options = []
    groups = table(project.config.document, "dependency-groups")
    if "dev" in groups:
        options.append(f"--group={project.pyproject}:dev")
    if project.holds_tool:  # That group is then the tool's own, and not an author's.
        sections = [known_good.DEVELOPMENT, *sections]
    venv = replace(venv, sections=sections)
    receipt = venv.receipt("requirements", own, listed, groups)
    if not (installed and receipt.holds()):
        _install(venv, receipt, own + tensorflow, options)
        # This writes their bytecode, which a test in Bazel's sandbox cannot do.
        succeeds([venv.python, "-I", "-c", "import pytest, tensorflow"])


def _add_programs(project: Project) -> None:
    bazel.provide(project, project.venv / "bin/bazel")
    linters.install(project)


def set_up_python(project: Project) -> Path:
    """Makes .venv with TensorFlow and the Python tools, and returns its Python."""
    with locked(project.state / "setup.lock"):
        venv = _venv(project)
        _add_packages(venv)
    return venv.python


def set_up(project: Project) -> Path:
    """Does what set_up_python does, and adds Bazel and the other programs."""
    for script in filter(Path.is_file, (project.root / name for name in _SCRIPTS)):
        if not script.stat().st_mode & 0o100:  # A zip archive keeps no modes.
            script.chmod(script.stat().st_mode | 0o111)
    with locked(project.state / "setup.lock"), ThreadPoolExecutor(1) as pool:
        venv = _venv(project)
        programs = pool.submit(_add_programs, project)
        _add_packages(venv)
        programs.result()
    return venv.python
