"""`make bench`. Each figure is a ratio to a peer that is timed in the same run."""

import subprocess
import sys
from pathlib import Path

from tfop.environments import tools

_ROOT = Path(__file__).parents[1]

# A Python that has only a framework borrows the tool's packages, which the launcher installs.
if not tools.are_installed():
    if subprocess.run(["sh", _ROOT / "tf/tfop.sh", "--help"], stdout=subprocess.DEVNULL).returncode:
        sys.exit(1)
    sys.path += map(str, _ROOT.glob(".tfop/tool/lib/python*/site-packages"))

from tfop.project import Project  # noqa: E402

PROJECT = Project.around(_ROOT).with_sdk()
