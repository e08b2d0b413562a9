"""Runs the programs that try check_op, each with the ops that it needs."""

import re
import shutil
import sys

import pytest

from tests.support.checkout import DATA, Checkout
from tests.support.commands import pytest_passes, succeed
from tests.support.docs import assert_shows, blocks
from tests.support.repository import ROOT
from tfop.build.portable import Portable


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("faulty") / "checkout")
    checkout.add_op("faulty", "faulty_ops.cc", "xla_srcs = ['faulty_xla.cc']")
    shutil.copy(DATA / "faulty_xla.cc", checkout / "faulty")
    options = "abi = 'portable', jax = True, lite = True"
    checkout.add_op("faulty_portable", "faulty_portable_ops.cc", options)
    shutil.copy(DATA / "faulty_package.py", checkout / "faulty_portable/__init__.py")
    shutil.copy(DATA / "faulty_jax.py", checkout / "faulty_portable/jax.py")
    checkout.succeed("make", "faulty_op", "faulty_portable_op")
    return checkout


def test_planted_faults(faulty):
    pytest_passes(sys.executable, "tests/ops/cases/planted_faults.py", cwd=faulty.path)


@pytest.mark.full
@pytest.mark.parametrize("tests", ["caught and gradient", "caught and not gradient", "never"])
def test_each_fault_is_caught_20_times(faulty, tests):
    pytest_passes(
        sys.executable, "tests/ops/cases/planted_faults.py", "-k", tests, cwd=faulty.path, RUNS=20
    )


@pytest.mark.full
def test_tensorflows_own_ops_raise_no_false_alarm():
    pytest_passes(sys.executable, "tests/ops/cases/checked_tensorflow_ops.py", cwd=ROOT)


UNDER_A_SANITIZER = """
import numpy as np, sys, tensorflow as tf
from tfop.testing import CheckFailed, check_op
ops = tf.load_op_library("./ops.so")
x = np.ones((2, 3), "float32")
checks = ["values", "bounds", "threads"]
print(check_op(ops.restarts_in_each_range, [(x,)], np.square, checks=checks))
try:
    check_op(getattr(ops, sys.argv[1]), [(x,)], checks=["large", "threads"])
except CheckFailed as error:
    print(error)
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("sanitizer", "runtime", "op", "finding"),
    [
        ("address", "asan", "writes_pairs", "AddressSanitizer: heap-buffer-overflow"),
        ("thread", "tsan", "shares_temporary", "ThreadSanitizer: data race"),
    ],
)
def test_sanitizers_report_reaches_the_failure(tmp_path, sanitizer, runtime, op, finding):
    flags = ["-std=c++17", "-shared", "-fPIC", "-g", f"-fsanitize={sanitizer}", f"-I{ROOT}"]
    core = [ROOT / file for part in Portable(ROOT, ROOT).parts(["tf"]) for file in part.srcs]
    stub = "libtensorflow_framework.so.2"
    succeed("c++", "-shared", "-xc++", "/dev/null", f"-Wl,-soname,{stub}", "-o", stub, cwd=tmp_path)
    sources = [DATA / "faulty_portable_ops.cc", *core]
    succeed("c++", *flags, *sources, "-Wl,--no-as-needed", stub, "-o", "ops.so", cwd=tmp_path)
    found = [succeed("c++", f"-print-file-name=lib{name}.so") for name in (runtime, "stdc++")]
    output = succeed(
        *(sys.executable, "-c", UNDER_A_SANITIZER, op),
        cwd=tmp_path,
        PYTHONPATH=ROOT,
        LD_PRELOAD=" ".join(map(str.strip, found)),
        ASAN_OPTIONS="detect_leaks=0",
        # It sees neither TensorFlow's locks nor the handover to TensorFlow's threads.
        TSAN_OPTIONS="ignore_noninstrumented_modules=1:exitcode=0",
        PORTABLE_THREAD_POOL="own",
    )
    assert "3 passed, 0 failed, 1 skipped" in output and "owns the memory" in output
    assert re.search(rf"(?s){finding}.*faulty_portable_ops\.cc:\d+.*SUMMARY", output)


@pytest.mark.full
def test_examples_pass(installed, site):
    search_path = f"{installed}:{site}:{ROOT}"
    pytest_passes(
        sys.executable,
        ROOT / "tests/ops/cases/checked_examples.py",
        "-o",
        "pythonpath=",
        "--import-mode=importlib",
        cwd=site,
        PYTHONPATH=search_path,
    )


@pytest.mark.full
def test_docs_example(thin):
    page = "docs/how-to/testing.md"
    (code,), (shown,) = blocks(page, "python"), blocks(page, "text")
    thin.succeed("make", "my_op_op")
    output = thin.succeed(sys.executable, "-c", code["text"], PYTHONPATH=thin / ".tfop/sdk")
    assert_shows(output, shown["text"])


@pytest.mark.full
def test_jax_and_lite_run_in_a_new_ops_own_test(checkout):
    checkout.succeed(sys.executable, "-m", "tfop", "new", "both", "--jax")
    checkout.replace("both/BUILD", "jax = True,", "jax = True, lite = True,")
    checkout.succeed("./configure.sh")
    try:
        for command in (
            ["make", "both_test"],
            ["bazel", "test", "--test_output=all", "//both:all"],
        ):
            output = checkout.succeed(*command)
            assert re.search(r"passed +jax +It ran both.jax.both.\n +passed +lite\n", output)
            assert "The ops match" in output and "not yet guard" not in output
    finally:
        checkout.succeed("bazel", "clean", "--expunge")
