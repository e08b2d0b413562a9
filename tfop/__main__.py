"""Checks the platform, before importing anything that an unsupported one could not run."""

import os
import platform
import sys

if platform.system() != "Linux":
    sys.exit(
        f"error: ops build on Linux only, and this is {platform.system()}. "
        "Use a Linux container, or WSL 2 on Windows."
    )
if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(
        f"error: {sys.executable} is Python {platform.python_version()}, but 3.10 or later is "
        "needed. Activate a newer one, or name it, as in `make demo PYTHON=python3.12`."
    )
if not __package__:  # run.sh starts this file by its path.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

from tfop.cli import main

sys.exit(main())
