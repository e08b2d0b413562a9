"""Packs FOLDER/job.json into a wheel in FOLDER/done that only adds a folder to sys.path."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from auditwheel.wheeltools import InWheel

from tfop.errors import exit_status
from tfop.wheel import stage, versions


def pack(scratch: Path) -> None:
    job = json.loads((scratch / "job.json").read_text())
    wheel = stage.run_setuptools(
        "wheel", scratch / "stage", versions.requirement(job["tensorflows"], job["abi"])
    )
    (scratch / "done").mkdir()
    with InWheel(wheel, scratch / "done" / wheel.name) as unpacked:
        name = wheel.name.partition("-")[0]
        Path(unpacked, f"{name}.pth").write_text(job["folder"] + "\n", encoding="utf-8")


if __name__ == "__main__":
    sys.exit(exit_status(lambda: pack(Path(sys.argv[1]))))
