"""Runs a script with some packages hidden: hide_from_setuptools.py PATTERNS_AS_JSON SCRIPT ARG...

setuptools takes any folder for a package, and refuses a flat layout that has gained one. This runs
in the environment of the project's own backend, which need not have tfop or setuptools.
"""

import json
import runpy
import sys
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    # The modules beside this file would hide those of the same name that a backend imports.
    sys.path = [entry for entry in sys.path if Path(entry) != Path(__file__).resolve().parent]
    patterns, sys.argv = json.loads(sys.argv[1]), sys.argv[2:]
    with suppress(ImportError):
        from setuptools.discovery import PackageFinder

        PackageFinder.ALWAYS_EXCLUDE += tuple(patterns)
    runpy.run_path(sys.argv[0], run_name="__main__")
