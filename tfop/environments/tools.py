"""The Python packages that the tool needs besides its own, and where it gets them."""

from __future__ import annotations

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import has_module, run, succeeds
from tfop.environments import known_good
from tfop.environments.venv import Venv
from tfop.project import Project

FOR_WHEELS = [
    "auditwheel>=6.4",
    "packaging",
    *["patchelf>=0.17"] * system.IS_LINUX,
    "pathspec>=0.12",
    "pyelftools",
    "setuptools>=77",
    "tomli",
]
FOR_CC_PACKAGES = ["packaging", "patchelf>=0.19", "py-rattler>=0.30", "pyelftools", "tomli"]
FOR_TESTS = ["cloudpickle>=3"]
# The tool's own, which tool/hatch_build.py declares.
FOR_TFOP = [
    *FOR_TESTS,
    "packaging",
    "pathspec>=0.12",
    "pyelftools",
    "tomli; python_version < '3.11'",
    "tomlkit",
    "tree-sitter>=0.23",
    "tree-sitter-cpp>=0.23",
]
# `make setup` installs these.
FOR_AUTHORS = [
    *FOR_WHEELS,
    *FOR_CC_PACKAGES,
    *FOR_TESTS,
    "mypy~=2.5.0",
    "pip>=25.1",  # For --group.
    "pytest>=8",
    "ruff~=0.17.0",
    "tomlkit",
    "tree-sitter>=0.23",
    "tree-sitter-cpp>=0.23",
    "twine",
    "uv",
]
_HAS_ALL = """
import importlib.metadata as m, sys
from packaging.requirements import Requirement
sys.exit(not all(m.version(r.name) in r.specifier for r in map(Requirement, sys.argv[1:])))
"""
_LOCATE = "import cloudpickle as c; assert int(c.__version__[0]) >= 3; print(c.__path__[0])"


def _installed_aside(project: Project, name: str, requirements: list[str]) -> Path:
    """The user's environments may lack them, and must not be changed."""
    with locked(project.state / f"{name}.lock"):
        venv = Venv(project.state / name)
        venv.install("tools", requirements, sections=[known_good.TOOLS])
    return venv.python


def python_with(project: Project, name: str, requirements: list[str]) -> Path:
    """`name` is that of the environment to make, if none has them."""
    for python in (Path(sys.executable), project.venv / "bin/python"):
        if succeeds([python, "-c", _HAS_ALL, *requirements]):
            return python
    return _installed_aside(project, name, requirements)


def python_for_wheels(project: Project) -> Path:
    return python_with(project, "wheel-tools", FOR_WHEELS)


def python_for_conda(project: Project) -> Path:
    """For conda.install, also where `make setup` has not run."""
    for python in (Path(sys.executable), project.venv / "bin/python"):
        if shutil.which("micromamba") or has_module(python, "rattler"):
            return python
    return _installed_aside(project, "conda-tools", ["py-rattler"])


def _cloudpickle(project: Project) -> Path:
    def locate(python: Path) -> Path:
        return Path(run([python, "-c", _LOCATE], "", quiet=True).splitlines()[-1])

    for folder in (Path(sys.prefix), project.venv, project.state / "tool"):
        with suppress(UserError):
            return locate(folder / "bin/python")
    return locate(_installed_aside(project, "test-tools", FOR_TESTS))


def copy_for_tests(project: Project, folder: Path) -> None:
    """Puts in `folder` what tfop.testing needs besides TensorFlow. It suits any Python."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(_cloudpickle(project), folder / "cloudpickle", ignore=ignore)
