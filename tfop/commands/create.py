"""`create`."""

from __future__ import annotations

from pathlib import Path

from tfop.project import Project, pin
from tfop.scaffold.create import create


def run(
    _: Project, folder: Path, name: str | None, namespace: str | None, tool: str | None
) -> None:
    create(folder, name, namespace, pin.choose(tool))
