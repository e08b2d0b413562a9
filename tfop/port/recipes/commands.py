"""Follows the commands of a build from its sources, through object files, to its libraries."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tfop.port.library import SOURCE_SUFFIXES
from tfop.port.recipes.targets import Target, inside, options, stem_of

_COMPILES_ALONE = {"-c", "-dc", "--compile", "--device-c"}
_LIBRARY = re.compile(r".*\.(so(\.\d+)*|a|dylib)")
# setuptools builds an extension module under such a name.
_OF_SETUPTOOLS = re.compile(r"build/lib[^/]*/|\.(cpython-[^/.]*|abi3)(?=\.so$)")


@dataclass(frozen=True)
class Command:
    folder: Path
    program: str
    arguments: list[str]


class _Build:
    def __init__(self, root: Path, recipe: Path) -> None:
        self._root, self._recipe = root, recipe
        self.made: dict[Path, Target] = {}

    def _path(self, command: Command, name: str) -> Path:
        return inside(self._root, command.folder, name) or Path(Path(name).name)

    def _make(self, command: Command, output: str, inputs: list[str]) -> None:
        target = Target(self._path(command, output), self._recipe)
        for name in inputs:
            if (path := self._path(command, name)) in self.made:
                target.add(self.made[path])
            elif path.suffix in SOURCE_SUFFIXES:
                target.sources.append(path)
            elif _LIBRARY.fullmatch(name):
                target.add_flags([f"-l{stem_of(name)}"], self._root, command.folder)
        target.add_flags(command.arguments, self._root, command.folder)
        self.made[target.output] = target

    def _copy(self, command: Command, sources: list[str], destination: str) -> None:
        for source in (self._path(command, name) for name in sources):
            if source in self.made and (path := inside(self._root, command.folder, destination)):
                path = path if _LIBRARY.fullmatch(path.name) else path / source.name
                self.made[path] = replace(self.made.pop(source), output=path)

    def run(self, command: Command) -> None:
        given = list(options(command.arguments))
        files = [value for option, value in given if not option]
        output = next((value for option, value in given if option == "-o"), "")
        if command.program in ("cp", "mv", "install") and files:
            self._copy(command, files[:-1], files[-1])
        elif command.program == "ar":
            for archive in [name for name in files if name.endswith(".a")][:1]:
                self._make(command, archive, files[files.index(archive) + 1 :])
        elif output:
            self._make(command, output, files)
        elif _COMPILES_ALONE.intersection(command.arguments):
            for name in files:
                self._make(command, f"{Path(name).stem}.o", [name])


def libraries_of(commands: Iterable[Command], root: Path, recipe: Path) -> list[Target]:
    build = _Build(root, recipe)
    for command in commands:
        build.run(command)
    return [
        replace(target, output=Path(_OF_SETUPTOOLS.sub("", str(path))))
        for path, target in build.made.items()
        if _LIBRARY.fullmatch(path.name) and target.sources
    ]
