"""Finds the folder of a new op's package, and connects the op to the packages around it."""

from __future__ import annotations

import ast
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.project import Project
from tfop.project.build_edits import merged, span, spliced, with_argument, with_labels
from tfop.project.build_file import BuildFile, NeedsBazel
from tfop.project.folders import build_file_in, ignored_folders
from tfop.project.op_rules import OTHER_FRAMEWORKS
from tfop.project.ops import Workspace
from tfop.project.packages import parents_within
from tfop.scaffold.rendering import render

_LISTS_OF_FILES = ("srcs", "hdrs", "cuda_srcs")
# The project's own backend decides which of them are shipped.
_DATA_FOR_TESTS = """    data = glob(
        ["**"],
        allow_empty = True,
        exclude = [
            "**/*.py",
            "**/*.pyc",
            "BUILD*",
        ],
    ),
"""


@dataclass(frozen=True)
class Place:
    """Its paths are relative to the root."""

    package: str
    folder: Path
    top: Path
    is_new_top: bool


def _holds_python(folder: Path) -> bool:
    return any(folder.rglob("*.py"))


def find_place(root: Path, package: str, may_exist: bool) -> Place:
    top_name, *inner = package.split(".")
    ignored = ignored_folders(root)
    found = [
        *(top for top in Workspace(root).top_folders().values() if top.name == top_name),
        *(Path(base, top_name) for base in ("src", "") if _holds_python(root / base / top_name)),
        *(
            path.parent.relative_to(root)
            for path in sorted(root.glob(f"[!.]*/{top_name}/__init__.py"))
            if not (path.parents[1].is_symlink() or path.parents[1] in ignored)
            and not (path.parents[1] / "__init__.py").exists()
        ),
    ]
    if found and not may_exist:
        raise UserError(
            f"{found[0]} exists already. Choose another name, or pass --package {package} to put "
            "the op in it."
        )
    top = found[0] if found else Path("src" if _holds_python(root / "src") else "", top_name)
    folder = top.joinpath(*inner)
    for each in [folder, *parents_within(folder, top)]:
        for taken in (f"{each}.py", *([] if found else [str(each)])):
            if os.path.lexists(root / taken):
                raise UserError(f"{taken} exists already. Choose another name, or move that away.")
    return Place(package, folder, top, not found)


class _BuildFiles:
    """Reads and edits the BUILD files as `changes` leaves them."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def _path(self, folder: Path) -> Path:
        return folder / (build_file_in(self._changes.root / folder) or Path("BUILD")).name

    def read(self, folder: Path) -> BuildFile:
        path = self._path(folder)
        return BuildFile(self._changes.root / path, source=self._changes.read(path) or b"")

    def names(self, folder: Path, function: str) -> list[str]:
        file = self.read(folder)
        return list(map(file.name_of, file.calls(function)))

    def op(self, folder: Path, name: str) -> tuple[BuildFile, ast.Call]:
        file = self.read(folder)
        return file, next(call for call in file.calls("custom_op") if file.name_of(call) == name)

    def write(self, folder: Path, source: bytes) -> None:
        self._changes.write(self._path(folder), source)

    def add(self, folder: Path, addition: bytes) -> None:
        file = self.read(folder)
        self.write(folder, merged(file.path, file.source, addition) if file.source else addition)

    def add_py_deps(self, folder: Path, name: str, labels: list[str]) -> None:
        if labels:
            self.write(folder, with_labels(*self.op(folder, name), "py_deps", labels))


def library_to_join(changes: Changes, place: Place) -> str | None:
    """Names the first portable custom_op of the folder whose files are in plain lists."""
    file = _BuildFiles(changes).read(place.folder)
    for call in file.calls("custom_op"):
        with suppress(NeedsBazel):
            arguments = file.arguments(call)
            lists = [arguments[name] for name in _LISTS_OF_FILES if name in arguments]
            is_plain = all(isinstance(each, ast.List) for each in lists)
            if is_plain and file.string(arguments.get("abi")) == "portable":
                return file.name_of(call)
    return None


def add_to_library(changes: Changes, place: Place, library: str, build_file: bytes) -> None:
    """Gives the custom_op `library` the files of the one in `build_file`, and its frameworks."""
    files, folder = _BuildFiles(changes), place.folder
    new = BuildFile(folder / "BUILD", source=build_file)
    wanted = new.arguments(next(iter(new.calls("custom_op"))))
    for name in _LISTS_OF_FILES:
        if labels := new.strings(wanted.get(name)):
            files.write(folder, with_labels(*files.op(folder, library), name, labels))
    for framework in filter(wanted.__contains__, OTHER_FRAMEWORKS):
        file, call = files.op(folder, library)
        if present := file.arguments(call).get(framework):
            files.write(folder, spliced(file.source, span(file.source, present), "True"))
        else:
            files.write(folder, with_argument(file, call, framework, "True"))


def _library_of(project: Project, files: _BuildFiles, place: Place, parent: Path) -> str:
    """The label that makes a parent package importable in a test. It is added if need be."""
    if ops := files.names(parent, "custom_op"):
        return f"//{parent}:{ops[0]}_py"
    if not files.names(parent, "python_package"):
        dotted = ".".join(parent.relative_to(place.top.parent).parts)
        arguments = _DATA_FOR_TESTS * bool(project.config.build_backend and not place.is_new_top)
        arguments += f'    package = "{dotted}",\n' * ("." in dotted)
        files.add(parent, render("parent", name=parent.name, arguments=arguments)["BUILD"])
    return f"//{parent}:{files.names(parent, 'python_package')[0]}"


def add_to_build_files(
    project: Project, changes: Changes, place: Place, name: str, build_file: bytes
) -> None:
    """Importing a package imports all its ops and its parents, so each op's test needs those."""
    files, folder = _BuildFiles(changes), place.folder
    siblings = files.names(folder, "custom_op")
    needed = [f":{sibling}_ops_py" for sibling in siblings]
    for sibling in siblings:
        file, call = files.op(folder, sibling)
        with suppress(NeedsBazel):
            needed += file.strings(file.arguments(call).get("py_deps"))
        files.add_py_deps(folder, sibling, [f":{name}_ops_py"])
    for parent in parents_within(folder, place.top):
        needed.append(_library_of(project, files, place, parent))
        if not (project.root / parent).exists():
            changes.write(parent / "__init__.py", b"")
    for other, op in Workspace(project.root).declared():
        if folder in other.parents:
            files.add_py_deps(other, op, [f"//{folder}:{name}_py"])

    files.add(folder, build_file)
    if "." in place.package:
        files.write(folder, with_argument(*files.op(folder, name), "package", f'"{place.package}"'))
    files.add_py_deps(folder, name, list(dict.fromkeys(needed)))
