"""`make pip_pkg`, and bazel-bin/build_pip_pkg."""

from __future__ import annotations

import os
from pathlib import Path

from tfop.build import building
from tfop.project import Project
from tfop.wheel.pack_wheel import build_wheel
from tfop.wheel.runfiles import of_workspace, read


def run(project: Project, folder: Path, op: str | None, runfiles: Path | None) -> None:
    # `bazel run` starts its program in the runfiles.
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), folder).absolute()
    if runfiles:
        contents = read(project, of_workspace(runfiles))
    else:
        contents = building.wheel_contents(project, op)
    print(f"Wrote {build_wheel(project, contents, folder)}")
