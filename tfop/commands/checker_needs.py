"""`checker-needs`: fills the repository of tfop/checker_needs.bzl."""

from __future__ import annotations

import json
from pathlib import Path

from tfop.environments import tools
from tfop.project import Project


def run(_: Project, folder: Path) -> None:
    tools.copy_for_tests(folder / "site")
    (folder / "needs.json").write_text(json.dumps({"watch": [tools.__file__]}, ensure_ascii=False))
