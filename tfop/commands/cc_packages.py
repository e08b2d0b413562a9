"""`cc-packages`: fills the repository of tfop/cc_packages.bzl."""

from __future__ import annotations

import json
from pathlib import Path

from tfop.environments import cc_packages
from tfop.project import Project


def run(project: Project, workspace: Path, folder: Path) -> None:
    # Another Bazel workspace may use this SDK.
    project = Project(workspace, project.sdk, True)
    description = cc_packages.provide(project)
    watched = [project.pyproject, project.root / cc_packages.LOCK_FILE, *cc_packages.own_sources()]
    if description["folder"]:
        (folder / "installed").symlink_to(description["folder"])
        watched.append(Path(description["folder"], cc_packages.DESCRIPTION))
    facts = {"targets": description["targets"], "watch": list(map(str, watched))}
    (folder / "packages.json").write_text(json.dumps(facts, ensure_ascii=False))
