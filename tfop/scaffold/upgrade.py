"""`upgrade`: moves a project to the running tool."""

from __future__ import annotations

from pathlib import Path

from tfop.base.changes import Changes, exclusive
from tfop.base.errors import UserError
from tfop.project import LAUNCHER, SPARE_MAKEFILE, Project, pin
from tfop.scaffold import starters
from tfop.scaffold.pyproject_edits import editing, set_pin


def renew_starters(changes: Changes) -> list[str]:
    """Keeps the lines that the author added at a file's end. Returns those edited otherwise."""
    edited = []
    for name, content in starters.files().items():
        is_ours_alone = Path(name).parent == LAUNCHER.parent
        path = SPARE_MAKEFILE if name == "Makefile" and changes.exists(SPARE_MAKEFILE) else name
        present = changes.read(path)
        if name in starters.LISTS:
            starters.add_lines(changes, name, content.decode().splitlines())
        elif name == "BUILD":
            continue
        elif present is None:
            if is_ours_alone:
                changes.write(path, content)
        elif (addition := starters.appended_to(name, present)) is not None:
            if content + addition != present.replace(b"\r\n", b"\n"):
                changes.write(path, content + addition)
        elif name == "Makefile":  # Without its one line of ours, make would stop.
            changes.write(path, present.replace(b"sdk/tf/thin.mk", b"sdk/tf/targets.mk"))
        elif is_ours_alone or len(starters.released_forms(name)) > 1:
            edited.append(path)
    return edited


def upgrade(project: Project, tool: str, dry_run: bool) -> None:
    project.check_exists()
    if project.holds_tool:
        raise UserError(
            "This is tfop's repository, which runs its own copy of the tool. "
            "`python -m tfop init NAME` makes it a project that can be upgraded."
        )
    with exclusive(project.root):
        changes = Changes(project.root)
        project.config.build_requirements  # noqa: B018  A mistake in the file is refused first.
        with editing(changes) as document:
            set_pin(document, tool)
        edited = renew_starters(changes)
        if dry_run:
            changes.show()
        elif changes:
            changes.apply()
    for path in edited:
        print(f"You edited {path}, so it stays as it is.")
    if dry_run:
        print("This was a dry run, so nothing changed.")
        return
    # A pin of a folder stays the same when the tool in it changes.
    for receipt in (project.state / "tool/pin", project.venv / "receipts/tools"):
        receipt.unlink(missing_ok=True)
    if tool == pin.of_running_tool():
        project.with_sdk()
    if changes:
        print(f"Wrote {', '.join(sorted(map(str, changes.written)))}.")
    else:
        print("No file changed. To move to a newer tool, install it and run its `tfop upgrade`.")
    print(starters.describe_pin(tool))
    print(f"Next: {project.make} setup && {project.make} test")
