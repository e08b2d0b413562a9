"""`upgrade`."""

from __future__ import annotations

from tfop.project import Project, pin
from tfop.scaffold.upgrade import upgrade


def run(project: Project, dry_run: bool, tool: str | None) -> None:
    upgrade(project, pin.choose(tool), dry_run)
