"""Importing a package again, or damaged, and converting an op whose rank only Python knows."""

import shutil
import struct
import sys

import pytest

from tests.support.checkout import Checkout
from tests.support.commands import succeed, unittest_passes
from tests.support.repository import ROOT
from tfop.doctor import elf

PROGRAM = ROOT / "tests/ops/cases/importing.py"
TILED = """
#include "portable/op.h"
namespace op = portable;
struct Tiled {
  int64_t times = 2;
  op::Shape shape(const op::Shape& x) const { return x.with_rank(4).with_dim(0, x[0] * times); }
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x[i % x.size()];
  }
};
PORTABLE_OP(op::Op<Tiled>("Tiled").inputs("x").outputs("y").attr("times", &Tiled::times));
"""
CALL_FRESH = "from fresh import fresh; print(fresh([3.0]))"
NOTEBOOK = """
import os, pathlib, sys, time
from IPython.core.interactiveshell import InteractiveShell

def cell(code):
    shell.run_cell(code).raise_error()

def save(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, (path.stat().st_mtime + 2 * next(saves),) * 2)

shell, saves = InteractiveShell.instance(), iter(range(1, 9))
ops = pathlib.Path("fresh/python/ops")
SLOPE = "with tf.GradientTape() as t: y = fresh(x)\\nprint('slope', t.gradient(y, x).numpy())"
cell("%load_ext autoreload\\n%autoreload 2")
cell("import tensorflow as tf; from fresh import fresh; x = tf.Variable(3.0)")
cell(SLOPE)
save(ops / "fresh_ops.py", "return 2 *", "return 5 *")
cell(SLOPE)
save(ops / "fresh_ops.py", "return 5 *", "return 7 *")
save(ops / "_op_loader.py", "_RECORD_FORMAT = 1", "_RECORD_FORMAT = 0 + 1")
cell(SLOPE)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("importing") / "checkout")
    checkout.succeed("python", "-m", "tfop", "new", "fresh")
    checkout.replace("fresh/BUILD", 'abi = "portable",', 'abi = "portable", lite = True')
    checkout.add_portable_op("tiled", TILED, "lite = True")
    checkout.succeed("make", "fresh_op", "tiled_op")
    return checkout


@pytest.fixture
def packages(built, site, tmp_path):
    for package in (built / "fresh", built / "tiled", site / "segmentation_ops"):
        shutil.copytree(package, tmp_path / "site" / package.name)
    return tmp_path / "site"


def test_imports_and_conversions(packages):
    unittest_passes(sys.executable, PROGRAM, packages)


def test_imports_and_conversions_on_the_oldest_tensorflow(packages, oldest_python):
    unittest_passes(oldest_python, PROGRAM, packages)


def test_empty_segment_may_lie_past_the_files_end(packages):
    """lld puts one there for thread-local variables with a large alignment, as CUDA's are."""
    library = packages / "fresh/python/ops/_fresh_ops.so"
    data = bytearray(library.read_bytes())
    header_of_the_stack = data.index(struct.pack("<I", 0x6474E551))
    struct.pack_into("<Q", data, header_of_the_stack + 8, len(data) + 4096)
    library.write_bytes(data)
    assert elf.read(library).needed
    assert "[9.]" in succeed(sys.executable, "-c", CALL_FRESH, cwd=packages)


@pytest.mark.full
def test_make_mends_a_library_that_is_cut_short(built):
    library = "fresh/python/ops/_fresh_ops.so"
    whole = (built / library).read_bytes()
    for path in (built / library, built / ".tfop/make/out" / library):
        path.write_bytes(whole[:9000])
    built.succeed("make", "fresh_op")
    assert (built / library).read_bytes() == whole


@pytest.mark.full
def test_autoreload_of_ipython(packages, tmp_path):
    target = ("--python", sys.executable, "--target", tmp_path / "ipython")
    succeed(sys.executable, "-m", "uv", "pip", "install", *target, "ipython")
    variables = {"PYTHONPATH": tmp_path / "ipython", "IPYTHONDIR": tmp_path / "profile"}
    output = succeed(sys.executable, "-c", NOTEBOOK, cwd=packages, **variables)
    slopes = [line for line in output.splitlines() if line.startswith("slope")]
    assert slopes == ["slope 6.0", "slope 15.0", "slope 21.0"] and "Traceback" not in output, output
