"""Decides how the ops join the wheel that a project's own backend built."""

from __future__ import annotations

from pathlib import Path

from tfop.project import Project
from tfop.project.folders import BUILD_FILE_NAMES
from tfop.project.ops import Workspace
from tfop.project.packages import is_built, parents_within
from tfop.wheel.members import Members
from tfop.wheel.wheel_file import Wheel

_COMPILED = (".so", ".pyd", ".dll", ".dylib", ".exe")


def remove_what_only_builds_need(project: Project, wheel: Wheel) -> None:
    """Most backends take a package's whole folder, with an op's sources and stale libraries."""
    for folder, top in Workspace(project.root).top_folders().items():
        for each in [folder, *parents_within(folder, top)]:
            for name in BUILD_FILE_NAMES:
                wheel.members.pop(each.relative_to(top.parent) / name, None)
        package = folder.relative_to(top.parent)
        for path in [path for path in wheel.members if package in path.parents]:
            is_source = package / "cc" in path.parents and path.suffix != ".py"
            is_test = path.match("python/ops/*_ops_test.py") or path.match("python/ops/*.pbtxt")
            if is_source or is_test or is_built(path):
                del wheel.members[path]


def additions(wheel: Wheel, listed: Members, op_packages: list[Path]) -> Members:
    """Returns all that the build listed, except the modules that are the backend's to choose."""
    backends_tops = {path.parts[0] for path in wheel.members}

    def is_added(path: Path) -> bool:
        is_module = path.suffix in (".py", ".pyi") or path.name == "py.typed"
        if not is_module or is_built(path):  # The backend may have taken an older build.
            return True
        if path in wheel.members:
            return False
        package = next((folder for folder in path.parents if folder in op_packages), None)
        if package is None:
            leads_to_an_op = any(path.parent in each.parents for each in op_packages)
            return path.parts[0] not in backends_tops or (
                leads_to_an_op and path.stem == "__init__"
            )
        is_backends = package / "__init__.py" in wheel.members and path.suffix == ".py"
        return not is_backends or package / "python" in path.parents

    return {path: member for path, member in listed.items() if is_added(path)}


def has_compiled_code(wheel: Wheel, replaced: Members) -> bool:
    """Whether the backend's wheel is for one machine, even without the ops' libraries."""
    own = wheel.members.keys() - replaced.keys()
    is_compiled = any(path.suffix in _COMPILED or wheel.members[path].is_elf for path in own)
    return is_compiled and not wheel.tag.endswith("-none-any")
