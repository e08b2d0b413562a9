"""A build backend that generates a module among the sources, as hatch-vcs does."""

from pathlib import Path

from hatchling import build


def build_sdist(*arguments):
    Path("acme/_version.py").write_text("")
    return build.build_sdist(*arguments)
