"""Refuses a variable that the author has set, and that would have no effect."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.spelling import nearest
from tfop.project.config import PLATFORMS, check_platforms
from tfop.project.project import SPARE_MAKEFILE
from tfop.project.settings import VARIABLES

_RELEASES = ("release", "docker-release")
_WITHOUT_BAZEL = ("pip_pkg", "*_op", "*_test", "*_debug", "*_gpu_only", "*_pip_pkg")
# The goals that read each of these.
_READ_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS"), _WITHOUT_BAZEL),
    "BASE_IMAGE": ("docker-release",),
    "CONFIG": ("test", "*_test"),
    "CONTAINER_ENGINE": ("docker-release",),
    "PLATFORMS": _RELEASES,
    "TF_VERSIONS": _RELEASES,
}
_GOALS = (*_RELEASES, *_WITHOUT_BAZEL, "demo", "test", "test-full", "test-nightly")
_OURS = (
    *(*VARIABLES, *_READ_BY, "GROUP", "PYTHON", "TRITON_PACKAGES", "TRITON_PYTHON"),
    *("AR", "CC", "CXX", "TFOP_CACHE", "TFOP_CONFIG", "TFOP_ISOLATE"),
)
# Other programs read these, though they look like ours.
_OTHERS = ("FFLAGS", "LFLAGS", "MFLAGS", "PYTHONPATH", "PYTHON_LIB_PATH", "TF_CONFIG")


def _makefiles_mention(root: Path, name: str) -> bool:
    files = [root / each for each in ("GNUmakefile", "makefile", "Makefile", SPARE_MAKEFILE)]
    text = "".join(file.read_text(errors="replace") for file in files if file.is_file())
    return bool(re.search(rf"(\$[$({{]+|ifn?def ){re.escape(name)}\b", text))


def _all_ignore(goals: list[str], name: str) -> bool:
    """A goal of the author's may lead to any of ours."""

    def is_among(goal: str, patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(goal, pattern) for pattern in patterns)

    return bool(goals) and all(
        is_among(g, _GOALS) and not is_among(g, _READ_BY[name]) for g in goals
    )


def _check_command_line(root: Path) -> None:
    """tf/targets.mk passes on what make was given."""
    goals = os.environ.get("TFOP_MAKE_GOALS", "").split()
    for name in os.environ.get("TFOP_MAKE_VARIABLES", "").split():
        if name in _OTHERS or _makefiles_mention(root, name):
            continue
        if name not in _OURS and (meant := nearest(name, _OURS, 0.82)):
            raise UserError(f"make has no variable {name}. Did you mean {meant}?")
        if name in _READ_BY and os.environ.get(name) and _all_ignore(goals, name):
            users = ", ".join(f"`make {each.replace('*', 'NAME')}`" for each in _READ_BY[name])
            raise UserError(f"`make {goals[0]}` does not read {name}. These do: {users}.")


def _check_environment(read: tuple[str, ...]) -> None:
    """Most of its names are other programs', so only a very near one counts."""
    for name, value in os.environ.items():
        meant = None if name in read else nearest(name, read, 0.92)
        if meant == "PLATFORMS" and not any(each in value for each in PLATFORMS):
            continue
        if meant and value and meant not in os.environ:
            raise UserError(
                f"{name} is set, but tfop does not read it. Did you mean {meant}? If it is for "
                f"another program, also set {meant}, which may be empty."
            )


def check(root: Path, command: str) -> None:
    _check_command_line(root)
    if command in _RELEASES:
        _check_environment((*VARIABLES, "PLATFORMS", "TF_VERSIONS"))
        check_platforms(re.findall(r"[^\s,]+", os.environ.get("PLATFORMS", "")), "PLATFORMS")
    else:
        _check_environment(VARIABLES)
