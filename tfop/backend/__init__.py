"""The build backend that pip and uv call (PEP 517 and 660). It uses Bazel only if it must."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from tfop.backend import packages, target
from tfop.base import system
from tfop.base.errors import UserError, explanation
from tfop.base.files import install_file
from tfop.base.process import has_module
from tfop.build import building
from tfop.environments.wrapped_backend import Installer, Kind, WrappedBackend
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.project.ops import Workspace, why_bazel_is_needed
from tfop.project.settings import Settings
from tfop.wheel import pack_editable, pack_sdist, pack_wheel, with_bazel

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Settings = Mapping[str, Any] | None


def _hook(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @functools.wraps(function)
    def without_traceback(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except (UserError, OSError) as error:
            sys.exit(f"error: {explanation(error)}")

    return without_traceback


def _python_of_the_target() -> str | None:
    """Returns the Python whose TensorFlow the ops will run with, or None if it has none yet."""
    if named := os.environ.get("PYTHON_BIN_PATH"):
        return os.path.expanduser(named)
    with target.without_isolation():
        python = target.find_python()
        return python if has_module(python, "tensorflow") else None


def _project() -> Project:
    return Project.around(Path.cwd()).with_sdk()


def _has_ops(project: Project) -> bool:
    return bool(why_bazel_is_needed(project.root) or Workspace(project.root).shipped())


def _build_ops(project: Project) -> Contents:
    if not _has_ops(project):
        return Contents({}, [])
    if (
        not system.IS_LINUX
    ):  # Only portable ops build on other systems, and they need no TensorFlow.
        return building.wheel_contents(project, None, Settings(sys.executable))
    python = _python_of_the_target()
    with ExitStack() as stack:
        if not python and not packages.has_room_for(versions.any_listed(project)):
            python = stack.enter_context(
                packages.python_with(project, versions.any_listed(project))
            )
        if python:
            stack.enter_context(target.without_isolation())
        settings = project.settings(keep_saved=False, python=python or sys.executable)
        if reason := why_bazel_is_needed(project.root, cuda=settings.cuda):
            return with_bazel.wheel_contents(project, settings, reason)
        return building.wheel_contents(project, None, settings)


def _requires(kind: Kind, config_settings: _Settings) -> list[str]:
    project, needed = _project(), []
    if project.config.build_backend:
        backend = WrappedBackend(project, Installer(sys.executable, config_settings))
        needed = backend.build_requirements(kind, sys.executable)
    if kind != "sdist" and system.IS_LINUX and _has_ops(project) and not _python_of_the_target():
        tensorflow = versions.any_listed(project)
        if packages.has_room_for(tensorflow):
            needed += [tensorflow, *packages.bounds(tensorflow, needed)]
    return needed


@_hook
def get_requires_for_build_sdist(config_settings: _Settings = None) -> list[str]:
    return _requires("sdist", config_settings)


@_hook
def get_requires_for_build_wheel(config_settings: _Settings = None) -> list[str]:
    return _requires("wheel", config_settings)


@_hook
def get_requires_for_build_editable(config_settings: _Settings = None) -> list[str]:
    return _requires("editable", config_settings)


@_hook
def build_wheel(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: object = None
) -> str:
    project, installer = _project(), Installer(sys.executable, config_settings)
    folder = Path(wheel_directory).absolute()
    return pack_wheel.build_wheel(project, _build_ops(project), folder, installer).name


@_hook
def build_editable(
    wheel_directory: str, config_settings: _Settings = None, metadata_directory: object = None
) -> str:
    project, installer = _project(), Installer(sys.executable, config_settings)
    contents = _build_ops(project)
    if contents.dependencies:
        raise UserError(
            f"An editable install cannot hold {contents.dependencies[0].name}, a shared library "
            "that Bazel built for an op. Install without -e, or link that library statically."
        )
    for path, built in contents.files.items():
        if built.resolve() != (project.root / path).resolve():
            install_file(built, project.root / path)
    folder = Path(wheel_directory).absolute()
    return pack_editable.build_editable(project, contents, folder, installer).name


@_hook
def build_sdist(sdist_directory: str, config_settings: _Settings = None) -> str:
    installer = Installer(sys.executable, config_settings)
    return pack_sdist.build_sdist(_project(), Path(sdist_directory).absolute(), installer).name
