"""The long tests of check_op. in_tensorflow/test_planted_faults.py has the quick ones."""

import re
import shutil
import sys

import pytest

from tests.support import built
from tests.support.checkout import DATA
from tests.support.commands import succeed
from tests.support.docs import assert_shows, blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES, IN_TENSORFLOW
from tests.support.repository import ROOT
from tfop import loading


@pytest.mark.long("checker")
@pytest.mark.parametrize("tests", ["caught and gradient", "caught and not gradient", "never"])
def test_each_fault_is_caught_20_times(tests):
    module = IN_TENSORFLOW / "test_planted_faults.py"
    assert_tests_pass(module, site=built.faulty_site(), select=tests, RUNS=20)


@pytest.mark.long("checker")
@pytest.mark.parametrize(
    ("sanitizer", "runtime", "op", "finding"),
    [
        ("address", "asan", "writes_pairs", "AddressSanitizer: heap-buffer-overflow"),
        ("thread", "tsan", "shares_temporary", "ThreadSanitizer: data race"),
    ],
)
def test_sanitizers_report_reaches_the_failure(
    tmp_path, monkeypatch, sanitizer, runtime, op, finding
):
    for variable in ("CXXFLAGS", "LDFLAGS"):
        monkeypatch.setenv(variable, f"-g -O0 -fsanitize={sanitizer}")
    shutil.copy(loading.build(DATA / "faulty_portable_ops.cc").library, tmp_path / "ops.so")
    found = [succeed("c++", f"-print-file-name=lib{name}.so") for name in (runtime, "stdc++")]
    output = succeed(
        *(sys.executable, CASES / "check_under_a_sanitizer.py", op),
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


@pytest.mark.long("checker")
def test_examples_pass(installed, site):
    assert_tests_pass(CASES / "checked_examples.py", site=site, PYTHONPATH=installed)


@pytest.mark.long("checker")
def test_docs_example(created):
    page = "docs/how-to/testing.md"
    (code,), (shown,) = blocks(page, "python"), blocks(page, "text")
    created.succeed("make", "my_op_op")
    output = created.succeed(sys.executable, "-c", code["text"], PYTHONPATH=created / ".tfop/sdk")
    assert_shows(output, shown["text"])


@pytest.mark.long("checker")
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
            assert re.search(r"passed +jax +It ran both.both.\n +passed +lite ", output)
            assert "is a draft" in output
    finally:
        checkout.succeed("bazel", "clean", "--expunge")
