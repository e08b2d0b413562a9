"""Runs the programs that try check_op, each with the ops that it needs."""

import shutil
import sys

import pytest
from tfop.paths import ROOT

from tests.support.checkout import DATA, Checkout
from tests.support.commands import pytest_passes, succeed
from tests.support.docs import assert_shows, blocks


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("faulty") / "checkout")
    checkout.add_op("faulty", "faulty_ops.cc", "xla_srcs = ['faulty_xla.cc']")
    shutil.copy(DATA / "faulty_xla.cc", checkout / "faulty")
    checkout.succeed("make", "faulty_op")
    return checkout


@pytest.mark.full
def test_planted_faults(faulty):
    pytest_passes(sys.executable, "tests/planted_faults.py", cwd=faulty.path)


@pytest.mark.full
@pytest.mark.parametrize("tests", ["caught and gradient", "caught and not gradient", "never"])
def test_each_fault_is_caught_20_times(faulty, tests):
    pytest_passes(sys.executable, "tests/planted_faults.py", "-k", tests, cwd=faulty.path, RUNS=20)


@pytest.mark.full
def test_examples_pass(built_in_place):
    pytest_passes(sys.executable, "tests/checked_examples.py", cwd=ROOT, PYTHONPATH=built_in_place)


def test_docs_example(built_in_place):
    (code,), (shown,) = (
        blocks("docs/how-to/testing.md", "python"),
        blocks("docs/how-to/testing.md", "text"),
    )
    assert_shows(succeed(sys.executable, "-c", code["text"], cwd=ROOT), shown["text"])
