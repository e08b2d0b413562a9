"""Lays out what release/Dockerfile copies into its container."""

from __future__ import annotations

import os
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import copy_files
from tfop.environments.cc_packages import LOCK_FILE
from tfop.project import Project, git, pin
from tfop.project.sources import TRACKED_LIST, publishable_files, source_files, warn_of_untracked


def _copy_local_tool(project: Project, system: Path) -> None:
    """The container must find it where the pin says."""
    if path := pin.local_path(pin.pinned(project.config.build_requirements)):
        if not path.is_file():
            raise UserError(
                f"pyproject.toml pins the tool to {path}, which a container cannot reach. Pin a "
                "URL or a wheel with `tfop upgrade --tool SPEC`, or run `make release`."
            )
        copy_files({path.relative_to("/"): path}, system)


def lay_out(project: Project, context: Path) -> None:
    root, copy = project.root, context / "project"
    files = publishable_files(root, generated=[Path(LOCK_FILE)])
    warn_of_untracked("the container", set(source_files(root, through_links=True)) - files)
    copy_files({path: root / path for path in files}, copy)
    (copy / TRACKED_LIST).parent.mkdir()
    (copy / TRACKED_LIST).write_bytes(b"\0".join(map(os.fsencode, sorted(files))))
    if project.config.build_backend and (root / ".git").exists():
        git.copy_history(root, copy)  # The version may come from a tag.
    (context / "system").mkdir()
    if not project.holds_tool:
        _copy_local_tool(project, context / "system")
