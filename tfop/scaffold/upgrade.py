"""`upgrade`: moves a project to the running tool."""

from __future__ import annotations

from pathlib import Path

from tfop.base.errors import UserError
from tfop.project import LAUNCHER, Project, pin, sdk
from tfop.project.sources import source_files
from tfop.scaffold import thin
from tfop.scaffold.changes import Changes, exclusive
from tfop.scaffold.forwarding import add_forwarders
from tfop.scaffold.pyproject_edits import editing, set_pin
from tfop.scaffold.thinning import Thinning, remove_what_the_tool_provides


def _restore_starters(changes: Changes) -> dict[Path, str]:
    """In a thin project. Returns those of tf/ that differ, as authors add to the others."""
    edited = {}
    for name, content in thin.starters().items():
        if Path(name).parent == LAUNCHER.parent:
            if (present := changes.read(name)) is None:
                changes.write(name, content)
            elif present.replace(b"\r\n", b"\n") != content:
                edited[Path(name)] = "stays"
    return edited


def _plan(project: Project, changes: Changes, tool: str) -> dict[Path, str]:
    """Returns what becomes of each file of ours that the author edited."""
    project.config.build_requirements  # noqa: B018  A mistake in the file is refused first.
    with editing(changes) as document:
        if not project.is_thin:
            remove_what_the_tool_provides(document)
        set_pin(document, tool)
    if project.is_thin:
        edited = _restore_starters(changes)
    else:
        thinning = Thinning(project, changes)
        thinning.plan(tool)
        edited = thinning.edited
    readers = (p for p in source_files(project.root) if p.match("BUILD*") or p.suffix == ".bzl")
    add_forwarders(changes, [(changes.read(p) or b"").decode(errors="replace") for p in readers])
    return edited


def upgrade(project: Project, tool: str, dry_run: bool) -> None:
    if not project.exists:
        raise UserError(f"{project.root} is in no project. Go to the one that you want to upgrade.")
    if project.root == sdk.HOME:
        raise UserError(
            "The running tool is this project's own copy. Install tfop as the README of its "
            "repository shows, and run `tfop upgrade` in the project to upgrade."
        )
    with exclusive(project.root):
        changes = Changes(project.root)
        edited = _plan(project, changes, tool)
        if dry_run:
            print(changes.diff(), end="")
        elif changes:
            changes.apply()
    for path, fate in edited.items():
        print(f"You edited {path}. It {fate}.")
    if dry_run:
        print("This was a dry run, so nothing changed.")
        return
    # A pin of a folder stays the same when the tool in it changes.
    for stamp in (project.state / "tool/pin", project.venv / "stamps/tool"):
        stamp.unlink(missing_ok=True)
    if tool == pin.of_running_tool():
        project.with_sdk()
    print(f"Removed {len(changes.removed)} unchanged files, and wrote {len(changes.written)}.")
    print(thin.describe_pin(tool))
    print("Next: make setup && make test")
