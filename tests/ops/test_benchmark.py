"""tfop.testing.benchmark."""

import sys

import pytest

from tests.support.commands import succeed, unittest_passes
from tests.support.docs import assert_shows, blocks
from tests.support.repository import ROOT

CASES = ROOT / "tests/ops/cases/benchmark_cases.py"


def test_cases():
    unittest_passes(sys.executable, CASES, ROOT)


def test_cases_on_the_oldest_tensorflow(oldest_python):
    unittest_passes(oldest_python, CASES, ROOT)


@pytest.mark.full
def test_docs_example(installed):
    code, shown = (block["text"] for block in blocks("docs/reference/benchmarks.md#timing-your-op"))
    assert_shows(succeed(sys.executable, "-c", code, cwd=installed, PYTHONPATH=ROOT), shown)
