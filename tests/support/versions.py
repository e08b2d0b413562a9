"""The versions that the tests run in."""

import importlib.metadata
import sys

from tfop.wheel.versions import listed

(_DISTRIBUTION, *_) = importlib.metadata.packages_distributions()["tensorflow"]
TENSORFLOW = importlib.metadata.version(_DISTRIBUTION)
MINOR = ".".join(TENSORFLOW.split(".")[:2])
REQUIREMENT = f"{_DISTRIBUTION}=={MINOR}.*"
OLDEST, *_, NEWEST = ALL = listed()
ALL_FOR_PORTABLE = ["2.12", "2.13", "2.14", "2.15", *ALL]
OTHER_PYTHON = "3.11" if sys.version_info[:2] == (3, 12) else "3.12"
