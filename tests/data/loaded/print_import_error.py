"""Loads a source in a Python that borrows only the tool's dependencies from PACKAGES."""

import sys

packages, source = sys.argv[1:]
sys.path.append(packages)
from tfop import load  # noqa: E402

sys.path.remove(packages)
try:
    load(source=source).unloadable(1.0)
except ImportError as error:
    print(error)
