"""`make setup`: gives a project its .venv, with TensorFlow, Bazel and the linters."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfop.base.files import locked
from tfop.base.process import has_module, run
from tfop.environments import bazel, known_good, linters, tools
from tfop.environments.venv import Venv
from tfop.project import Project

_SCRIPTS = ("configure.sh", "build_pip_pkg.sh", "tfop/run.sh", ".ci/run")


def _venv_with_tools(project: Project) -> Venv:
    venv = Venv(project.venv)
    venv.install("tools", tools.FOR_AUTHORS, sections=[known_good.TOOLS])
    return venv


def _add_requirements(project: Project, venv: Venv) -> None:
    # In .venv, because a bare Python may be unable to read pyproject.toml.
    ask = [str(venv.python), "-m", "tfop.environments.requirements", str(project.root)]
    needs = json.loads(run(ask, "", cwd=project.sdk, quiet=True).splitlines()[-1])
    own, sections = needs["project"], needs["sections"]
    # The sections are there for what the tool shares with TensorFlow.
    venv.install("tool", needs["tool"], sections=[known_good.TOOLS, *sections])
    venv.install("requirements", own, needs["groups"], sections=sections, present=needs["present"])
    # Any TensorFlow that the user has put in its place stays.
    if not has_module(venv.python, "tensorflow"):
        venv.install_package(needs["tensorflow"], own, sections)
    venv.compile_bytecode()


def _add_programs(project: Project, python: Path) -> None:
    bazel.provide(project, project.venv / "bin/bazel", python)
    linters.install(project, python)


def set_up_python(project: Project) -> Path:
    """Makes .venv with TensorFlow and the Python tools, and returns its Python."""
    with locked(project.state / "setup.lock"):
        venv = _venv_with_tools(project)
        _add_requirements(project, venv)
    return venv.python


def set_up(project: Project) -> Path:
    """The same, with Bazel and the other programs."""
    for script in filter(Path.is_file, (project.root / name for name in _SCRIPTS)):
        if not script.stat().st_mode & 0o100:  # A zip archive keeps no modes.
            script.chmod(script.stat().st_mode | 0o111)
    with locked(project.state / "setup.lock"), ThreadPoolExecutor(1) as pool:
        venv = _venv_with_tools(project)
        programs = pool.submit(_add_programs, project, venv.python)
        _add_requirements(project, venv)
        programs.result()
    return venv.python
