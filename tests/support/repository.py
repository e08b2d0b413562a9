"""This repository, and what its tests download and cache in it."""

from functools import cache
from pathlib import Path

from tfop.base.process import run
from tfop.environments import known_good
from tfop.environments.python import Environment, cached_python
from tfop.project import LAUNCHER, Project

PROJECT = Project.around(Path(__file__).parent).with_sdk()
ROOT, DOWNLOADS = PROJECT.root, PROJECT.downloads
# Every build of every test shares it, and `make test` fills it first.
COMPILE_CACHE = PROJECT.state / "test-cache"


class environments:
    """Python environments, within the versions that are known to work for the tests."""

    SECTIONS = (known_good.TOOLS, known_good.DEVELOPMENT)

    @classmethod
    def cached(cls, python_version, *requirements):
        return cached_python(PROJECT, python_version, *requirements, sections=cls.SECTIONS)

    @classmethod
    def temporary(cls, folder, python_version, *requirements):
        return Environment(PROJECT, folder, python_version, cls.SECTIONS).temporary(*requirements)

    @classmethod
    def create(cls, folder, python_version, *requirements):
        return Environment(PROJECT, folder, python_version, cls.SECTIONS).ensure(*requirements)


def python_with(tensorflow, python_version):
    return environments.cached(python_version, f"tensorflow=={tensorflow}.*")


@cache
def installed_tool():
    """The environment that tf/tfop.sh makes, which the copies of this repository share."""
    run(["sh", ROOT / LAUNCHER, "--version"], "", quiet=True)
    return (PROJECT.state / "tool").resolve()
