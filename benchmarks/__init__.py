"""`make bench`. Each figure is a ratio to a peer that is timed in the same run."""

import importlib.util
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[1]

# A machine with a GPU may have no network, and the builder needs only these. A Python that
# lacks them borrows the tool's packages, which the launcher installs.
_NEEDED = ["filelock", "packaging", "tomllib" if sys.version_info >= (3, 11) else "tomli"]
if not all(map(importlib.util.find_spec, _NEEDED)):
    if subprocess.run(["sh", _ROOT / "tf/tfop.sh", "--help"], stdout=subprocess.DEVNULL).returncode:
        sys.exit(1)
    sys.path += map(str, _ROOT.glob(".tfop/tool/lib/python*/site-packages"))

from tfop.project import Project  # noqa: E402

PROJECT = Project.around(_ROOT).with_sdk()
