"""`port`: joins the porting of a library to the making of its project."""

from __future__ import annotations

import os
import shlex
import sys
from pathlib import Path

from tfop.base.changes import Changes, exclusive, undo_killed_change
from tfop.base.errors import UserError
from tfop.port import old_build_system, old_requirements, steps
from tfop.port.cpp import Note
from tfop.port.library import OldLibrary
from tfop.project import Project, config, pin
from tfop.scaffold import create
from tfop.scaffold.pyproject_edits import editing

_OWN_ROOT = ("WORKSPACE", "WORKSPACE.bazel", "setup.py", "pyproject.toml", ".git")


def _project_of(path: Path) -> Project | None:
    """A library that has its own root is in no project, wherever it lies."""
    for folder in (path, *path.parents):
        if Project(folder).exists:
            return Project(folder)
        if any((folder / name).exists() for name in _OWN_ROOT):
            break
    return None


def _remove_old_tensorflow(changes: Changes) -> None:
    if not changes.exists("pyproject.toml"):
        return
    with editing(changes) as document:
        for table, key in [("project", "dependencies"), ("build-system", "requires")]:
            listed = config.strings(config.table(document, table).get(key, []), key)
            for each in list(filter(old_requirements.is_outdated, listed)):
                listed.remove(each)


def _plan(changes: Changes, path: Path, tool: str | None) -> tuple[list[Note], list[str]]:
    library = OldLibrary(changes, path.relative_to(changes.root))
    project = Project(changes.root)
    if not project.exists and path.is_file():
        return steps.rewrite_cpp(library), ["To build it too, port it in a project's folder."]
    if not library.op_sources():
        if path.is_file():
            return steps.rewrite_cpp(library), []
        raise UserError(f"No C++ source in {path} registers an op. Name the library's top folder.")
    if project.exists:
        return steps.port(library, has_backend=bool(project.config.build_backend)), []
    if (path / "__init__.py").exists():
        raise UserError(f"{path} is a Python package. Name the folder that holds it.")
    kept = old_build_system.remove(changes)
    _remove_old_tensorflow(changes)
    has_backend, messages = create.adopt(changes, pin.choose(tool), **vars(kept.metadata))
    for name, text in kept.additions.items():
        changes.append(name, text)
    # A setup.py that compiled may have packed the library alone.
    return steps.port(library, has_backend=has_backend and not kept.setup_py_compiled), messages


def run(_: Project, path: Path, write: bool, tool: str | None) -> None:
    whole = path.expanduser().resolve()
    undo_killed_change(whole)
    if not whole.exists():
        raise UserError(f"{path} does not exist. Name an op library's folder, or a C++ source.")
    project = _project_of(whole)
    root = project.root if project else whole if whole.is_dir() else whole.parent
    if project and project.holds_tool and whole == root:
        raise UserError("This folder holds tfop itself. Name the folder of the old library.")
    with exclusive(root):
        changes = Changes(root)
        notes, messages = _plan(changes, whole, tool)
        changes.show()
        if write and changes:
            changes.apply()

    lines = [f"{os.path.relpath(root / n.path)}:{n.line}: {n.message}" for n in notes]
    if not changes:
        lines.append("There is nothing to change.")
    elif not write:
        lines.append("Nothing was changed. To apply this diff, pass --write.")
    else:
        if changes.moved:
            backup = old_build_system.BACKUP
            lines.append(f"The files that tfop replaces are in {backup}/. You may delete it.")
        lines += [f"Wrote {len(changes.written)} files.", *messages]
        if Project(root).exists:
            enter = "" if root == Path.cwd() else f"cd {shlex.quote(os.path.relpath(root))} && "
            lines.append(f"Next: {enter}pip install .")
    print(*lines, sep="\n", file=sys.stderr)
