"""This repository, and what its tests download and cache in it."""

import sys
from functools import cache
from pathlib import Path

from tfop.environments import conda, known_good
from tfop.environments.environments import Environments
from tfop.project import Project

PROJECT = Project.around(Path(__file__).parent).with_sdk()
ROOT, DOWNLOADS = PROJECT.root, PROJECT.downloads
environments = Environments(PROJECT, known_good.TOOLS, known_good.DEVELOPMENT)
# Every build of every test shares it, and `make test` fills it first.
COMPILE_CACHE = PROJECT.state / "test-cache"


def python_with(tensorflow, python_version):
    return environments.cached(python_version, f"tensorflow=={tensorflow}.*")


@cache
def ccache():
    return conda.install(DOWNLOADS / "ccache", ["ccache=4"], Path(sys.executable)) / "bin/ccache"
