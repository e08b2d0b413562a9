"""`snapshot`: builds ops, and records their definitions."""

from __future__ import annotations

from tfop.base import process
from tfop.base.errors import UserError
from tfop.build.building import build_in_place, current_settings
from tfop.build.op_tests import run_snapshot_script
from tfop.environments import bazel
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.ops import Workspace
from tfop.project.targets import Op, with_dependencies

# tfop/testing/snapshot.py reads this mark.
_DRAFT = b"\n# Draft:"


def released_drafts(project: Project) -> list[str]:
    """Lists the ops of the wheel whose snapshots still allow any change."""
    workspace = Workspace(project.root)
    try:
        ops = with_dependencies(workspace.shipped())
    except NeedsBazel:  # Only Bazel can tell which are shipped.
        ops = workspace.outlines()
    snapshots = {op.name: project.root / op.snapshot for op in ops}
    return [
        name for name, path in snapshots.items() if path.exists() and _DRAFT in path.read_bytes()
    ]


def _record_with_bazel(project: Project, op: Op) -> None:
    """Runs the snapshot's test, which can import the package. That needs the file to exist."""
    target = f"//{'/'.join(op.package.parts)}:{op.name}_snapshot_test"
    snapshot, placeholder = project.root / op.snapshot, _DRAFT + b"\n"
    if not snapshot.exists():
        snapshot.parent.mkdir(parents=True, exist_ok=True)
        snapshot.write_bytes(placeholder)
    command = [str(bazel.program(project)), "run", target, "--", "--update", str(snapshot)]
    try:
        process.run(command, f"Bazel cannot run {target}, as shown above.", cwd=project.root)
    finally:
        if snapshot.read_bytes() == placeholder:
            snapshot.unlink()


def run(project: Project, ops: list[str]) -> None:
    settings = current_settings(project)
    workspace = Workspace(project.root, cuda=settings.cuda)
    names = [name.rstrip("/") for name in ops]  # A shell completes a folder with a slash.
    chosen = list(map(workspace.outline, names)) or workspace.outlines()
    if not chosen:
        raise UserError(f"This project has no op. Add one with `{project.command} new NAME`.")
    for op in chosen:
        try:
            built = build_in_place(project, op.name, settings)
        except NeedsBazel:
            _record_with_bazel(project, op)
        else:
            run_snapshot_script(project, settings, built, "--update")
