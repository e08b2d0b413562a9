"""Hosts other than pip's Python package."""

import mmap
import re
import shutil
import sys

import pytest

from tests.support import versions, wheels
from tests.support.checkout import bazel_checkout
from tests.support.commands import fail, succeed
from tfop import environments
from tfop.paths import ROOT

NUMBERS = ("1.7", "-2.3", "1e-3")
LIBRARY = "tensorflow_zero_out/python/ops/_zero_out_ops.so"
HOSTS = "bazel-bin/examples/c_host"
FRAMEWORK, MONOLITH = "libtensorflow_framework.so.2", "libeverything_in_a_lump.so.2"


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


def replace_in_libraries(package, old, new):
    """Copies each file first, since uv links an environment's files to its cache."""
    assert len(old) == len(new)
    for library in filter(lambda path: path.is_file(), list(package.rglob("*.so*"))):
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            changed = data.find(old) >= 0 and data[:].replace(old, new)
        if changed:
            library.unlink()
            library.write_bytes(changed)


@pytest.fixture
def monolithic(tmp_path):
    """A TensorFlow whose op symbols lie in a library of another name, with no link flags."""
    python = environments.create(tmp_path / "env", "3.10", f"tensorflow-cpu=={versions.OLDEST}.*")
    (package,) = (tmp_path / "env").glob("lib/*/site-packages/tensorflow")
    replace_in_libraries(package, FRAMEWORK.encode(), MONOLITH.encode())
    (package / FRAMEWORK).rename(package / MONOLITH)
    sysconfig = package / "python/platform/sysconfig.py"
    text = sysconfig.read_text().replace("if not _MONOLITHIC_BUILD:", "if False:")
    sysconfig.unlink()
    sysconfig.write_text(text)
    code = "import tensorflow as tf; print('flags:', tf.sysconfig.get_link_flags())"
    assert "flags: []" in succeed(python, "-c", code)
    yield python, package
    shutil.rmtree(tmp_path / "env")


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
