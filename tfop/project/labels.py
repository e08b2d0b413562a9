"""Finds the targets and the files that labels name."""

from __future__ import annotations

import ast
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError
from tfop.project.build_file import BuildFile
from tfop.project.folders import build_file_in, package_folder

_LABEL = re.compile(r"(?:@?//(?P<package>[^:]*))?:?(?P<name>[^:@]*)")


@dataclass(frozen=True)
class Rule:
    """A call that defines a target."""

    file: BuildFile
    call: ast.Call
    package: Path

    @property
    def kind(self) -> str:
        return self.file.meaning(self.call).name

    @property
    def arguments(self) -> dict[str, ast.expr]:
        return self.file.arguments(self.call)

    def strings(self, argument: str) -> list[str]:
        return self.file.strings(self.arguments.get(argument))

    def words(self, argument: str) -> list[str]:
        return self.file.words(self.arguments.get(argument))

    def string(self, argument: str, default: str = "") -> str:
        return self.file.string(self.arguments.get(argument), default)

    def boolean(self, argument: str) -> bool:
        return self.file.boolean(self.arguments.get(argument))

    def refuse(self, argument: str, what: str) -> UserError:
        return self.file.refuse(self.arguments.get(argument, self.call), what)

    def error(self, message: str) -> UserError:
        return self.file.error(self.call, message)

    def check_is_plain(self) -> None:
        """Refuses a call that may mean more than its name says."""
        self.file.check_is_not_a_macro(self.call)
        for package in self.file.calls("package"):
            if "features" in self.file.arguments(package):
                raise self.file.refuse(package, "features in package()")


class Labels:
    def __init__(self, root: Path, cuda: bool) -> None:
        self.root = root
        self._cuda = cuda
        self._files: dict[Path, BuildFile] = {}
        self._made: dict[BuildFile, dict[str, ast.Call]] = {}

    def read(self, package: Path) -> BuildFile:
        if package not in self._files:
            path = build_file_in(package_folder(self.root, "/".join(package.parts)))
            assert path
            self._files[package] = BuildFile(path, cuda=self._cuda, root=self.root)
        return self._files[package]

    def _made_by(self, file: BuildFile) -> dict[str, ast.Call]:
        """The names of a file's targets and generated files, as far as they can be read."""
        if file not in self._made:
            made = self._made[file] = {}
            for call in file.statements:
                for keyword in call.keywords:
                    with suppress(UserError):
                        if keyword.arg in ("name", "out"):
                            made[file.string(keyword.value)] = call
                        elif keyword.arg == "outs":
                            made |= dict.fromkeys(file.strings(keyword.value), call)
        return self._made[file]

    def split(self, label: str, here: Path) -> tuple[Path, str] | None:
        """The package and the name, or None for a label of another repository."""
        if not (match := _LABEL.fullmatch(label)):
            return None
        package = here if match["package"] is None else Path(match["package"])
        if package.is_absolute() or ".." in package.parts:
            return None
        return package, match["name"] or package.name

    def rule(self, package: Path, name: str) -> Rule | None:
        file = self.read(package)
        call = self._made_by(file).get(name)
        return Rule(file, call, package) if call else None

    def named_by(self, label: str, user: Rule) -> Rule | None:
        target = self.split(label, user.package)
        return self.rule(*target) if target else None

    def files(self, rule: Rule, argument: str) -> list[Path]:
        files = [self._file(rule, argument, label) for label in rule.strings(argument)]
        twice = [file for file, count in Counter(files).items() if count > 1]
        if argument == "srcs" and twice:
            raise rule.error(f"{twice[0]} is in srcs twice. Remove one.")
        return files

    def _file(self, rule: Rule, argument: str, label: str) -> Path:
        if label.startswith(("//", "@")):
            raise rule.refuse(argument, f"{label}, which is outside this package")
        name, folder = Path(label.removeprefix(":")), rule.file.path.parent
        if name.is_absolute() or ".." in name.parts:
            raise rule.error(f"{label} is outside the op's folder. Move the file into it.")
        if maker := self._made_by(rule.file).get(str(name)):
            made_by = f"{ast.unparse(maker.func)} on line {maker.lineno}"
            raise rule.refuse(argument, f"{label}, which is made by {made_by}")
        if not (folder / name).is_file():
            raise rule.refuse(
                argument, f"{label}, which is not a file. Mend the name if it should be"
            )
        for parent in name.parents[:-1]:
            if build_file_in(folder / parent):
                raise rule.error(
                    f"{label} belongs to the package {rule.package / parent}, which has its own "
                    "BUILD file. Put it in a cc_library there, and list that in deps."
                )
        return rule.package / name

    def check_is_visible(self, rule: Rule, user: Rule) -> None:
        if rule.package == user.package:
            return
        defaults = (rule.file.arguments(call) for call in rule.file.calls("package"))
        node = rule.arguments.get("visibility") or next(defaults, {}).get("default_visibility")
        for label in rule.file.strings(node):
            package, name = self.split(label, rule.package) or (None, "")
            if name not in ("public", "private", "__pkg__", "__subpackages__") or package is None:
                raise rule.refuse("visibility", f"{label} in visibility")
            if (
                name == "public"
                or (name == "__pkg__" and user.package == package)
                or (name == "__subpackages__" and user.package.is_relative_to(package))
            ):
                return
        raise rule.error(
            f"{rule.string('name')} is not visible from {user.package}. "
            'Give it visibility = ["//visibility:public"].'
        )
