"""The build backend that pip and uv call (PEP 517 and 660). It takes the route without Bazel."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from tfop import wheel
from tfop.backend import target
from tfop.errors import UserError
from tfop.files import install_file
from tfop.make import commands
from tfop.paths import ROOT
from tfop.process import has_module
from tfop.settings import Settings, choose_settings

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _hook(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @functools.wraps(function)
    def without_traceback(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except (UserError, OSError) as error:
            sys.exit(f"error: {error}")

    return without_traceback


def _python_of_the_target() -> str | None:
    """The Python whose TensorFlow the ops will run with, unless it has none yet."""
    if named := os.environ.get("PYTHON_BIN_PATH"):
        return os.path.expanduser(named)
    with target.without_isolation():
        python = target.find_python()
        return python if has_module(python, "tensorflow") else None


def _settings(python: str) -> Settings:
    return choose_settings(keep_saved=False, python=python)


def _build_ops() -> wheel.Contents:
    if python := _python_of_the_target():
        with target.without_isolation():
            return commands.wheel_contents(None, _settings(python))
    return commands.wheel_contents(None, _settings(sys.executable))


@_hook
def get_requires_for_build_sdist(config_settings: object = None) -> list[str]:
    from tfop.wheel.pyproject import packaging_tools

    return packaging_tools()


@_hook
def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    from tfop.wheel.versions import any_listed

    return get_requires_for_build_sdist() + ([] if _python_of_the_target() else [any_listed()])


get_requires_for_build_editable = get_requires_for_build_wheel


@_hook
def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return wheel.build_wheel(_build_ops(), Path(wheel_directory).absolute()).name


@_hook
def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    contents = _build_ops()
    for path, built in contents.files.items():
        if built != ROOT / path:
            install_file(built, ROOT / path)
    return wheel.build_editable(contents, Path(wheel_directory).absolute()).name


@_hook
def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return wheel.build_sdist(Path(sdist_directory).absolute()).name
