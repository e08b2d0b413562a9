"""The SDK, as the steps of a build see it."""

from __future__ import annotations

import ast
import os
from functools import cached_property
from pathlib import Path

from tfop.build.headers import prefix_of
from tfop.build.inputs import digest_of_folders

_READ_BY_BUILDS = ("portable", "gpu", "tf/private", "tf/runtime/_runtime")


def relative_if_inside(path: Path, folder: Path) -> Path:
    """A relative path keeps a project's place out of its libraries and out of the cache's keys."""
    return path.relative_to(folder) if path.is_relative_to(folder) else path


class Sdk:
    def __init__(self, home: Path, working_folder: Path) -> None:
        self.home = home
        self.folder = relative_if_inside(home, working_folder)  # Commands name it so.
        tops = (home, self.folder)
        self.prefixes = tuple(prefix_of(top / name) for top in tops for name in _READ_BY_BUILDS)

    @cached_property
    def digest(self) -> str:
        return digest_of_folders(self.home / name for name in _READ_BY_BUILDS)

    def sources_in(self, *folders: str) -> list[str]:
        listed = (
            f"{top}/{name}" for top in folders for name in sorted(os.listdir(self.home / top))
        )
        return [path for path in listed if path.endswith(".cc")]

    @cached_property
    def portable_flags(self) -> dict[str, list[str]]:
        """The lists in portable/flags.bzl, which Bazel reads too."""
        statements = ast.parse((self.home / "portable/flags.bzl").read_bytes()).body
        assignments = (each for each in statements if isinstance(each, ast.Assign))
        return {ast.unparse(each.targets[0]): ast.literal_eval(each.value) for each in assignments}
