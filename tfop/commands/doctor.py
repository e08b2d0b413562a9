"""`doctor`."""

from __future__ import annotations

import sys
from pathlib import Path

from tfop.doctor.examination import doctor
from tfop.project import Project


def run(
    project: Project,
    path: Path | None,
    python: str | None,
    read_only: bool,
    imports: list[str],
    json: bool,
) -> None:
    sys.exit(doctor(project, path, python, read_only, imports, json))
