"""Running modules of tests in a process of their own: another Python, or other variables."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.built import once
from tests.support.commands import succeed
from tests.support.repository import ROOT

# No conftest.py runs, as the other Python lacks the tool's dependencies. The repository comes
# last in the search path, so that a built package hides its sources.
PYTEST_OPTIONS = (
    *("--noconftest", "--import-mode=append", "-o", "pythonpath=", "-o", "markers=long"),
    *("-p", "tests.support.skips", "-p", "no:cacheprovider", "--quiet", "--tb=short"),
    "--capture=no",  # A sanitizer's report would be lost with the process.
)
# The built packages may lie in a copy of the repository, from which Python then takes the tests.
PYTEST_VARIABLES = {"PY_IGNORE_IMPORTMISMATCH": 1, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}


def _test_tools_for(python):
    """Returns a folder with pytest and hypothesis, which leaves the environment as it is."""

    def install(folder):
        uv = (sys.executable, "-m", "uv", "pip", "install", "--python", python)
        succeed(*uv, "--target", folder, "pytest", "hypothesis")

    version = succeed(python, "-S", "-c", "import sys; print(sys.version_info.minor)").strip()
    return once(f"test-tools-3.{version}", install)


def assert_tests_pass(*modules, python=sys.executable, site=None, select=None, **variables):
    """Returns pytest's output. At least one test must run, and an unexpected skip fails.

    Args:
      modules: The files or folders of tests, for pytest or for unittest.
      python: A Python, or the words that start one under an emulator or on the simulated GPU.
        With words, `variables` must have a PYTHONPATH that finds pytest and this repository.
      site: The folder with the built packages, in which the process starts.
      select: An expression for pytest's -k.
      variables: Changes to the environment.
    """
    if isinstance(python, str | Path):
        folders = [site, variables.get("PYTHONPATH"), ROOT]
        if Path(python) != Path(sys.executable):
            folders.append(_test_tools_for(python))
        variables["PYTHONPATH"] = os.pathsep.join(str(each) for each in folders if each)
        python = [python]
    with tempfile.TemporaryDirectory() as scratch:
        # Where an op's own test lies, pytest would import the unbuilt package around it.
        files = [
            each if each.is_relative_to(ROOT / "tests") else shutil.copy(each, scratch)
            for each in modules
        ]
        command = [*python, "-m", "pytest", *PYTEST_OPTIONS, "--rootdir", ROOT, "-k", select or ""]
        variables |= PYTEST_VARIABLES
        output = succeed(*command, *files, cwd=site or scratch, **variables)
    assert re.search(r"\b[1-9]\d* passed", output), output
    return output
