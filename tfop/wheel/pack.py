"""Packs FOLDER/job.json, which archives.py wrote, into FOLDER/done."""

from __future__ import annotations

import json
import os
import sys
import sysconfig
from pathlib import Path

from tfop.base.errors import exit_status
from tfop.environments.wrapped_backend import WrappedBackend
from tfop.project import Project
from tfop.wheel import pack_editable, pack_sdist, pack_wheel

_EARLIEST_ZIP_TIME = "315532800"
_PACKERS = {"wheel": pack_wheel.pack, "editable": pack_editable.pack, "sdist": pack_sdist.pack}


def pack(scratch: Path) -> None:
    os.umask(0o022)  # The modes of the staged files go into the archive.
    os.environ.setdefault("SOURCE_DATE_EPOCH", _EARLIEST_ZIP_TIME)
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    job = json.loads((scratch / "job.json").read_text())
    project = Project(Path(job["root"])).with_sdk()
    (scratch / "done").mkdir()
    base = None
    if project.config.build_backend:
        base = WrappedBackend(project, **job["installer"]).build(job["kind"], scratch / "base")
    _PACKERS[job["kind"]](project, job, base, scratch)


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
