"""Locks and installs a project's packages, and describes them: PROJECT ANSWER NEWEST.

It is a process of its own, because rattler's threads can crash an interpreter that shuts down.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from tfop.base.errors import exit_status
from tfop.environments.cc_packages import LOCK_FILE, layout, lock
from tfop.project import Project


def main(root: str, answer: str, newest: str) -> None:
    project = Project(Path(root))
    pins = lock.pins(project.root / LOCK_FILE, project.config.cc_packages, newest=bool(newest))
    description = layout.install(pins, project.downloads / "cc-packages")
    Path(answer).write_text(json.dumps(description))


if __name__ == "__main__":
    status = exit_status(lambda: main(*sys.argv[1:]))
    sys.stdout.flush()
    os._exit(status)
