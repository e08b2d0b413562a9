"""`snapshot`: builds ops, and records their definitions."""

from __future__ import annotations

from pathlib import Path

from tfop.base import process
from tfop.base.errors import UserError
from tfop.bootstrap import bazel
from tfop.make.building import build_in_place, current_settings
from tfop.make.op_tests import run_snapshot_script
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.ops import Workspace
from tfop.project.targets import Op, with_dependencies

# As tfop/testing/snapshot.py reads it.
_DRAFT = b"\n# Draft:"


def released_drafts(project: Project) -> list[str]:
    """The ops of the wheel whose snapshots still allow any change."""
    workspace = Workspace(project.root)
    try:
        ops = with_dependencies(workspace.shipped())
    except NeedsBazel:  # Only Bazel can tell which are shipped.
        ops = workspace.outlines()
    snapshots = {op.name: project.root / op.snapshot for op in ops}
    return [
        name for name, path in snapshots.items() if path.exists() and _DRAFT in path.read_bytes()
    ]


def _build_with_bazel(project: Project, op: Op) -> Path:
    target = f"//{'/'.join(op.package.parts)}:{op.name}_ops_py"
    failure = f"Bazel cannot build {target}, as shown above."
    process.run([bazel.program(project), "build", target], failure, cwd=project.root)
    return project.root / "bazel-bin" / op.library


def run(project: Project, ops: list[str]) -> None:
    settings = current_settings(project)
    workspace = Workspace(project.root, cuda=settings.cuda)
    names = [name.rstrip("/") for name in ops]  # As a shell completes a folder.
    chosen = list(map(workspace.outline, names)) or workspace.outlines()
    if not chosen:
        raise UserError(f"This project has no op. Add one with `{project.command} new NAME`.")
    for op in chosen:
        try:
            library = build_in_place(project, op.name, settings).library
        except NeedsBazel:
            library = _build_with_bazel(project, op)
        run_snapshot_script(project, settings, library, op.snapshot, "--update")
