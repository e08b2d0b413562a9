"""Plans how a copy of the template becomes a thin project."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.environments.tools import FOR_AUTHORS
from tfop.project import Project, sdk
from tfop.project.sources import source_files
from tfop.scaffold import thin
from tfop.scaffold.released import EXAMPLES, appended_to, released

_AUTHORS = ("BUILD", "LICENSE", "pyproject.toml")
# An edited one works in a thin project as it is.
_STILL_WORK = (".bazelrc", ".bazelversion", *thin.LISTS)
_SDK_FOLDERS = ("gpu", "portable", "release", "tf", "tfop")
_USED_BY_WORKFLOWS = {".ci/run": ".ci/run", "actions/prepare": ".github/actions/prepare/action.yml"}
_SUFFIX = ".before-upgrade"


def remove_what_the_tool_provides(document: Any) -> None:
    """From pyproject.toml."""
    system = document.get("build-system", {})
    if system.get("requires") == ["packaging", "tomli"]:
        document["build-system"] = {"requires": [], "build-backend": system.get("build-backend")}
    elif system.get("backend-path") == ["."]:
        del system["backend-path"]
    groups = document.get("dependency-groups", {})
    provided: list[object] = [*FOR_AUTHORS]
    if "wheel" in groups and all(each in provided for each in groups["wheel"]):
        del groups["wheel"]
        provided.append({"include-group": "wheel"})
    for each in [each for each in groups.get("dev", []) if each in provided]:
        groups["dev"].remove(each)


class Thinning:
    def __init__(self, project: Project, changes: Changes) -> None:
        self._project, self._root, self._changes = project, project.root, changes
        # A copy of a later commit has the running tool's files.
        self._current = sdk.files()
        known = (released("first_release").keys() | self._current.keys()) - set(map(Path, _AUTHORS))
        # What the author added to each of the template's files, or None for another edit.
        self._additions = {p: self._addition(p) for p in sorted(known) if self._is_plain_file(p)}
        self.edited = {p: "stays" for p, added in self._additions.items() if added != b""}

    def _is_plain_file(self, path: Path) -> bool:
        return (self._root / path).is_file() and (self._root / path).resolve() == self._root / path

    def _addition(self, path: Path) -> bytes | None:
        content = (self._root / path).read_bytes()
        is_current = path in self._current and content == self._current[path].read_bytes()
        return b"" if is_current else appended_to("first_release", path, content)

    def _in_use(self) -> list[Path]:
        """The unchanged files and examples that the author's files need."""
        unchanged = self._additions.keys() - self.edited.keys()
        theirs = [path for path in source_files(self._root) if path not in unchanged]
        readers = (p for p in theirs if p.name.startswith("BUILD") or p.suffix in (".bzl", ".yml"))
        text = "".join((self._root / path).read_text(errors="replace") for path in readers)
        examples = [
            example
            for example in EXAMPLES
            if f"//{example}" in text or any(path.is_relative_to(example) for path in theirs)
        ]
        return [
            *map(Path, examples),
            *(Path(f) for n, f in _USED_BY_WORKFLOWS.items() if n in text),
        ]

    def _set_aside(self, path: Path) -> None:
        aside = path.with_name(path.name + _SUFFIX)
        if os.path.lexists(self._root / aside):
            raise UserError(f"{aside} is in the way of your edited {path}. Move it away.")
        self._changes.move(path, aside)
        self.edited[path] = f"would be in the way, so it is now {aside}"

    def _replace(self, path: Path, content: bytes) -> None:
        if path in self.edited and str(path) in _STILL_WORK:
            return
        if addition := self._additions.get(path):
            self.edited[path] = "is replaced, and keeps the lines that you added at its end"
        elif path in self.edited:
            self._set_aside(path)
        elif self._changes.read(path) is not None:  # The author's own.
            return
        self._changes.write(path, content + (addition or b""))

    def plan(self, tool: str) -> None:
        in_use, starters = self._in_use(), thin.starters()
        for path in self._additions.keys() - self.edited.keys():
            if not any(map(path.is_relative_to, in_use)):
                self._changes.remove(path)
        for name in starters.keys() - set(_AUTHORS):
            self._replace(Path(name), starters[name])
        for path in [
            p for p in self.edited if str(p) not in starters and p.parts[0] in _SDK_FOLDERS
        ]:
            self.edited[path] = "stays, but builds use the tool's copy"
            if path.name == "BUILD" or path == Path("tfop/__init__.py"):
                self._set_aside(path)
        name = self._project.config.document.get("project", {}).get("name", self._root.name)
        for file, content in thin.extras(str(name), "", tool).items():
            if Path(file) in self._changes.removed:
                self._changes.write(file, content)
        if (self._root / ".before-init").exists():
            thin.add_lines(self._changes, ".gitignore", ["/.before-init/"])
            thin.add_lines(self._changes, ".bazelignore", [".before-init"])
