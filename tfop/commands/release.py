"""`make release`."""

from __future__ import annotations

from pathlib import Path

from tfop.commands import snapshot
from tfop.project import Project
from tfop.release.steps import release


def run(project: Project, folder: Path, python: str) -> None:
    release(project, folder, python)
    if drafts := snapshot.released_drafts(project):
        print(
            "Models may now hold these ops, so their snapshots are no longer drafts. Commit them."
        )
        snapshot.run(project, drafts)
