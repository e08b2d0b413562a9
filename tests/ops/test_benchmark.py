"""tfop.testing.benchmark."""

import sys

import pytest

from tests.support.commands import succeed
from tests.support.docs import assert_shows, blocks
from tests.support.other_process import assert_tests_pass
from tests.support.repository import ROOT


@pytest.mark.long("versions")
def test_on_the_oldest_tensorflow(oldest_python):
    assert_tests_pass(ROOT / "tests/ops/in_tensorflow/test_benchmark.py", python=oldest_python)


@pytest.mark.long("versions")
def test_docs_example(installed):
    code, shown = (block["text"] for block in blocks("docs/reference/benchmarks.md#timing-your-op"))
    assert_shows(succeed(sys.executable, "-c", code, cwd=installed, PYTHONPATH=ROOT), shown)
