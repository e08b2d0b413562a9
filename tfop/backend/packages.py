"""Keeps the packages of an installer's build environment to versions that are known to work."""

from __future__ import annotations

import importlib.metadata
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from tfop.backend import target
from tfop.environments import known_good
from tfop.environments.python import RUNNING_VERSION, Environment
from tfop.project import Project


def _installed() -> dict[str, str]:
    """Returns the versions that Python imports. pip may have put others later on the path."""
    found = reversed(list(importlib.metadata.distributions()))
    return {known_good.name_of(each.name): each.version for each in found if each.name}


def bounds(tensorflow: str, others: list[str]) -> list[str]:
    """Bounds all that this TensorFlow requires, except what the `others` name."""
    found = known_good.newest(known_good.tensorflow_sections([tensorflow]), RUNNING_VERSION)
    # pip gives up if a bound rules out what it has installed already.
    settled = {*_installed(), *map(known_good.name_of, others)}
    return known_good.bounds({name: found[name] for name in found if name not in settled})


def _minor(version: str) -> tuple[int, ...]:
    return Version(version).release[:2]


def has_room_for(tensorflow: str) -> bool:
    """The NumPy that comes with the tool would hide the older one that an old TensorFlow needs."""
    good = known_good.newest(known_good.tensorflow_sections([tensorflow]), RUNNING_VERSION)
    installed = _installed()
    limited = set(map(known_good.name_of, known_good.LIMITS)) & installed.keys() & good.keys()
    return all(_minor(installed[name]) <= _minor(good[name]) for name in limited)


@contextmanager
def python_with(project: Project, tensorflow: str) -> Iterator[str]:
    """Yields the Python of an environment that lasts for this build."""
    with tempfile.TemporaryDirectory() as scratch:
        with target.without_isolation():
            environment = Environment(project, Path(scratch))
            environment.create()
            environment.install(tensorflow)
        yield str(environment.python)
