"""The versions that the tests run in."""

import importlib.metadata
import sys

from tfop.project import supported

(_DISTRIBUTION, *_) = importlib.metadata.packages_distributions()["tensorflow"]
TENSORFLOW = importlib.metadata.version(_DISTRIBUTION)
MINOR = ".".join(TENSORFLOW.split(".")[:2])
REQUIREMENT = f"{_DISTRIBUTION}=={MINOR}.*"
OLDEST, *_, NEWEST = ALL = supported.NATIVE
ALL_FOR_PORTABLE = supported.PORTABLE
OTHER_PYTHON = "3.11" if sys.version_info[:2] == (3, 12) else "3.12"
