"""Runs doctor in the tests' own process, where many examinations share one import of TensorFlow."""

import os
import sys
from pathlib import Path
from unittest import mock

from tests.support.repository import PROJECT, ROOT
from tfop.doctor.examination import examine_with
from tfop.doctor.target_python import TargetPython

COMMAND = (sys.executable, ROOT / "tfop/__main__.py", "doctor")


class Doctor:
    def __init__(self, python=sys.executable, *, imports=(), packages=""):
        """`packages` is a folder that the Python takes for installed."""
        with mock.patch.dict(os.environ, PYTHONPATH=str(packages)):
            self._python = TargetPython(str(python), imports)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._python.close()

    def report(self, path, *, read_only=False):
        report = examine_with(self._python, PROJECT, Path(path), read_only=read_only)
        manual = (ROOT / "docs/how-to/troubleshooting.md").read_text()
        assert all(each.fix and f"`{each.cause}`" in manual for each in report.problems)
        return report

    def passes(self, path, **options):
        report = self.report(path, **options)
        assert report.ok, report.as_text()
        return report

    def finds(self, cause, text, path, **options):
        """Asserts that the path has just one problem, with this cause and these words."""
        report = self.report(path, **options)
        assert [each.cause for each in report.problems] == [cause], report.as_text()
        assert text in f"{report.problems[0].message} {report.problems[0].fix}"
        return report
