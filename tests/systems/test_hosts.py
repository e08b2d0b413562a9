"""Hosts other than pip's Python package."""

import importlib.util
import re
import sys
from pathlib import Path

import pytest

from tests.support import versions, wheels
from tests.support.checkout import DATA, bazel_checkout
from tests.support.commands import fail, succeed
from tests.support.monolith import MONOLITH
from tests.support.repository import ROOT

NUMBERS = ("1.7", "-2.3", "1e-3")
LIBRARY = "tensorflow_zero_out/python/ops/_zero_out_ops.so"
WITH_XLA = "tensorflow_time_two/python/ops/_time_two_ops.so"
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


@pytest.mark.long("hosts")
def test_c_hosts_print_what_python_prints(workspace, installed, tmp_path):
    check_hosts(workspace, sys.executable, installed, tmp_path / "model")
    host = workspace / HOSTS / "c_host"
    assert "cannot add ZeroOut" in fail(host, "-", tmp_path / "model", "1")
    assert "cannot load the op library" in fail(host, "missing.so", tmp_path / "model", "1")
    assert "cannot load the model" in fail(host, installed / LIBRARY, tmp_path, "1")
    assert "'one' is not a number" in fail(host, "-", tmp_path, "one")


def test_native_library_refuses_a_host_of_another_version(installed, tmp_path):
    folder = Path(importlib.util.find_spec("tensorflow").origin).parent
    libraries = ["-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"]
    flags = [f"-I{folder}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries]
    source = DATA / "pretending_host.c"
    succeed("cc", source, "-o", "host", "-rdynamic", "-fuse-ld=gold", *flags, cwd=tmp_path)
    minor = versions.MINOR
    for op in [(installed / LIBRARY, "ZeroOut"), (installed / WITH_XLA, "TimeTwo")]:
        assert "kernels: 1" in succeed(tmp_path / "host", f"{minor}.9", *op)
        for other in ("2.9.0", f"{minor}0.0", f"{minor}.0-dev20260101"):
            output = fail(tmp_path / "host", other, *op)
            assert f"built for TensorFlow {minor}.x, but the host runs {other}." in output
            assert "kernels: 0" in output


@pytest.mark.long("hosts")
def test_c_hosts_on_the_oldest(oldest_python, tmp_path):
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=oldest_python) as checkout:
        site = wheels.install(checkout.bazel_wheel("artifacts"), tmp_path / "site")
        check_hosts(checkout, oldest_python, site, tmp_path / "model")


@pytest.mark.long("hosts")
def test_monolithic_tensorflow_links_the_library_that_has_the_symbols(monolithic, tmp_path):
    python, _ = monolithic
    with bazel_checkout(tmp_path / "checkout", PYTHON_BIN_PATH=python) as checkout:
        wheel = checkout.bazel_wheel("artifacts")
        assert "\nOK" in checkout.succeed("make", "zero_out_test")
    wheels.assert_holds_only_the_examples(wheel)
    site = wheels.install(wheel, tmp_path / "site")
    assert MONOLITH in succeed("objdump", "--private-headers", site / LIBRARY)
    wheels.run_op_tests(python, site)


@pytest.mark.long("hosts")
def test_monolithic_tensorflow_that_hides_the_symbols_is_refused(monolithic, checkout):
    python, package = monolithic
    # Out of the package, the library still loads, but the probe cannot find its symbols.
    (package / MONOLITH).rename(package.parent / MONOLITH)
    output = checkout.fail("./configure.sh", PYTHON_BIN_PATH=python, LD_LIBRARY_PATH=package.parent)
    assert "none of its libraries exports _ZTIN10tensorflow8OpKernelE" in output
