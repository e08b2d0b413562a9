"""Does what bazel-bin/build_pip_pkg does: pack_runfiles.py PROJECT RUNFILES FOLDER."""

import sys
from pathlib import Path

from tfop.commands import wheel
from tfop.project import Project

root, runfiles, folder = map(Path, sys.argv[1:])
wheel.run(Project(root), folder, op=None, runfiles=runfiles)
