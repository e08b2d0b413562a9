"""Runs the programs that try check_op, each with the ops that it needs."""

import shutil
import sys

import pytest

from tests.support.checkout import DATA, Checkout
from tests.support.commands import pytest_passes
from tests.support.docs import assert_shows, blocks
from tests.support.repository import ROOT


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("faulty") / "checkout")
    checkout.add_op("faulty", "faulty_ops.cc", "xla_srcs = ['faulty_xla.cc']")
    shutil.copy(DATA / "faulty_xla.cc", checkout / "faulty")
    checkout.succeed("make", "faulty_op")
    return checkout


def test_planted_faults(faulty):
    pytest_passes(sys.executable, "tests/planted_faults.py", cwd=faulty.path)


@pytest.mark.full
@pytest.mark.parametrize("tests", ["caught and gradient", "caught and not gradient", "never"])
def test_each_fault_is_caught_20_times(faulty, tests):
    pytest_passes(sys.executable, "tests/planted_faults.py", "-k", tests, cwd=faulty.path, RUNS=20)


@pytest.mark.full
def test_examples_pass(installed, site):
    search_path = f"{installed}:{site}:{ROOT}"
    pytest_passes(
        sys.executable,
        ROOT / "tests/checked_examples.py",
        "-o",
        "pythonpath=",
        "--import-mode=importlib",
        cwd=site,
        PYTHONPATH=search_path,
    )


def test_docs_example(thin):
    page = "docs/how-to/testing.md"
    (code,), (shown,) = blocks(page, "python"), blocks(page, "text")
    thin.succeed("make", "my_op_op")
    output = thin.succeed(sys.executable, "-c", code["text"], PYTHONPATH=thin / ".tfop/sdk")
    assert_shows(output, shown["text"])
