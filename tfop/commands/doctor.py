"""`doctor`."""

from __future__ import annotations

import sys
from pathlib import Path

from tfop.doctor.examination import examine_path, examine_toolchain
from tfop.project import Project


def run(
    project: Project,
    path: Path | None,
    python: str | None,
    read_only: bool,
    imports: list[str],
    json: bool,
) -> None:
    if path is None:
        report = examine_toolchain(project, python)
    else:
        report = examine_path(project, path, python, read_only=read_only, imports=imports)
    text = report.as_json() if json else report.as_text()
    # Names from the examined file may have characters that the locale lacks.
    print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    sys.exit(0 if report.ok else 1)
