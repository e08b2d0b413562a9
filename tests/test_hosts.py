"""Hosts other than pip's Python package."""

import re
import sys

import pytest

from tests.support import wheels
from tests.support.checkout import bazel_checkout
from tests.support.commands import fail, succeed
from tests.support.monolith import MONOLITH
from tests.support.repository import ROOT

NUMBERS = ("1.7", "-2.3", "1e-3")
LIBRARY = "tensorflow_zero_out/python/ops/_zero_out_ops.so"
HOSTS = "bazel-bin/examples/c_host"


def results(output):
    found = re.findall(r"(?m)^(?:zero_out|model): .*", output)
    assert len(found) == 2, output
    return found


def check_hosts(checkout, python, site, model):
    expected = results(
        succeed(
            python, ROOT / "examples/c_host/save_model.py", model, "--", *NUMBERS, PYTHONPATH=site
        )
    )
    assert expected[0] == "zero_out: 1.70000005 0 0"
    checkout.succeed("bazel", "build", "//examples/c_host:all", LIBRARY.replace("/", ":", 1))
    for host, library in [("c_host", site / LIBRARY), ("c_host_static", "-")]:
        output = checkout.succeed(f"{HOSTS}/{host}", library, model, *NUMBERS, LD_DEBUG="files")
        assert results(output) == expected
        assert "libtensorflow_cc" in output
        assert "libpython" not in output


@pytest.mark.full
def test_c_hosts_print_what_python_prints(workspace, installed, tmp_path):
    check_hosts(workspace, sys.executable, installed, tmp_path / "model")
    host = workspace / HOSTS / "c_host"
    assert "cannot add ZeroOut" in fail(host, "-", tmp_path / "model", "1")
    assert "cannot load the op library" in fail(host, "missing.so", tmp_path / "model", "1")
    assert "cannot load the model" in fail(host, installed / LIBRARY, tmp_path, "1")
    assert "'one' is not a number" in fail(host, "-", tmp_path, "one")


@pytest.mark.full
def test_c_hosts_on_the_oldest(oldest_python, tmp_path):
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=oldest_python) as checkout:
        site = wheels.install(checkout.bazel_wheel("artifacts"), tmp_path / "site")
        check_hosts(checkout, oldest_python, site, tmp_path / "model")


@pytest.mark.full
def test_monolithic_tensorflow_links_the_library_that_has_the_symbols(monolithic, tmp_path):
    python, _ = monolithic
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=python) as checkout:
        wheel = checkout.bazel_wheel("artifacts")
        assert "\nOK" in checkout.succeed("make", "zero_out_test")
    wheels.assert_holds_only_the_examples(wheel)
    site = wheels.install(wheel, tmp_path / "site")
    assert MONOLITH in succeed("objdump", "--private-headers", site / LIBRARY)
    wheels.run_op_tests(python, site)


@pytest.mark.full
def test_monolithic_tensorflow_that_hides_the_symbols_is_refused(monolithic, checkout):
    python, package = monolithic
    # Out of the package, the library still loads, but the probe cannot find its symbols.
    (package / MONOLITH).rename(package.parent / MONOLITH)
    output = checkout.fail("./configure.sh", PYTHON_BIN_PATH=python, LD_LIBRARY_PATH=package.parent)
    assert "none of its libraries exports _ZTIN10tensorflow8OpKernelE" in output
