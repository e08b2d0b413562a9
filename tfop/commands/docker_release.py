"""`make docker-release`."""

from __future__ import annotations

from pathlib import Path

from tfop.commands import snapshot
from tfop.project import Project
from tfop.release.container import release_in_container


def run(project: Project, folder: Path) -> None:
    release_in_container(project, folder)
    if drafts := snapshot.released_drafts(project):
        names = " ".join(drafts)
        print(f"Models may now hold these ops. Record them: {project.command} snapshot {names}")
