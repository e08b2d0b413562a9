"""The threads of a portable op, also where TensorFlow's pool is out of reach."""

import json
import shutil
import sys

import pytest

from tests.support.commands import fail, succeed
from tests.support.other_process import PYTEST_OPTIONS, PYTEST_VARIABLES, assert_tests_pass
from tests.support.portable_ops import CASES, IN_TENSORFLOW, UNDER_XLA
from tests.support.repository import ROOT

THREADS = IN_TENSORFLOW / "test_threads.py"
LIBRARY = "features/python/ops/_features_ops.so"
VERSION, DEVICE, SCHEDULE = b"TF_Version", b"eigen_device", b"ThreadPool8Schedule"


def without(symbol, site, folder):
    """A copy that asks TensorFlow for another name, as if a new version had dropped this one."""
    shutil.copytree(site / "features", folder / "features")
    data = (folder / LIBRARY).read_bytes()
    assert symbol in data
    (folder / LIBRARY).write_bytes(data.replace(symbol, symbol.swapcase()))
    return folder


def doctor(site, *options, **variables):
    command = (sys.executable, "-m", "tfop", "doctor", site / LIBRARY, *options)
    return succeed(*command, cwd=ROOT, **variables)


@pytest.mark.long("next")
def test_pool_can_be_turned_off(site):
    assert_tests_pass(THREADS, site=site, PORTABLE_THREAD_POOL=0, EXPECTED_POOL="none")


def test_unknown_version_gets_the_own_pool_and_no_xla_kernel(site, tmp_path):
    site = without(VERSION, site, tmp_path)
    assert_tests_pass(THREADS, CASES / "unknown_version.py", site=site, EXPECTED_POOL="own")


@pytest.mark.long("next")
def test_without_the_device_the_variable_sizes_the_pool(site, tmp_path):
    site = without(DEVICE, site, tmp_path)
    assert_tests_pass(THREADS, site=site, EXPECTED_POOL="own", TF_NUM_INTRAOP_THREADS=3)


@pytest.mark.long("next")
def test_doctor_names_the_pool_and_the_reason(site, tmp_path):
    assert (
        "  threads: the library's own pool, because it does not know this version of TensorFlow\n"
    ) in doctor(without(VERSION, site, tmp_path))


@pytest.mark.long("next")
@pytest.mark.parametrize(
    ("lacking", "setting", "pool", "reason"),
    [
        (VERSION, "1", "tensorflow", "PORTABLE_THREAD_POOL is 1"),
        (VERSION, "0", "none", "PORTABLE_THREAD_POOL is 0"),
        (VERSION, "own", "own", "PORTABLE_THREAD_POOL is own"),
        (SCHEDULE, "1", "own", "this TensorFlow lacks the symbols that reach its pool"),
    ],
)
def test_variable_chooses_the_pool(site, tmp_path, lacking, setting, pool, reason):
    output = doctor(without(lacking, site, tmp_path), "--json", PORTABLE_THREAD_POOL=setting)
    assert json.loads(output)["libraries"][0]["threads"] == {"pool": pool, "reason": reason}


@pytest.mark.long("next")
def test_untested_version_can_be_told_to_use_tensorflows_pool(site, tmp_path):
    assert_tests_pass(THREADS, site=without(VERSION, site, tmp_path), PORTABLE_THREAD_POOL=1)


@pytest.mark.long("next")
def test_doctor_names_a_misspelt_variable(site):
    command = (sys.executable, "-m", "tfop", "doctor", site / LIBRARY)
    output = fail(*command, cwd=ROOT, PORTABLE_THREADPOOL=0)
    assert "problem (variable)" in output and "fix: Rename it to PORTABLE_THREAD_POOL" in output


@pytest.mark.long("next")
def test_missing_symbol_of_xla_is_named(site, tmp_path):
    code = "import features, tensorflow as tf; tf.function(features.ops.visit, jit_compile=True)()"
    output = fail(sys.executable, "-c", code, cwd=without(b"GetTupleElement", site, tmp_path))
    assert "Visit cannot run under XLA. This TensorFlow lacks the symbol _ZN3xla" in output


@pytest.mark.long("next")
def test_lists_state_and_xla_are_clean_under_tsan(checkout, site):
    checkout.add_op("lists", "list_ops.cc", "abi = 'portable'")  # It hides the one in `site`.
    checkout.variables = PYTEST_VARIABLES | {"PYTHONPATH": f"{site}:{ROOT}"}
    for modules in (UNDER_XLA, [IN_TENSORFLOW / "test_lists.py", IN_TENSORFLOW / "test_state.py"]):
        arguments = [*PYTEST_OPTIONS, *map(str, modules)]
        program = f"import sys, pytest\nsys.exit(pytest.main({arguments}))\n"
        checkout.write("lists/python/ops/lists_ops_test.py", program)
        output = checkout.succeed("make", "lists_test", "CONFIG=tsan")
        assert " passed" in output and "ThreadSanitizer" not in output


@pytest.mark.long("next")
def test_own_pool_is_clean_under_tsan(tmp_path):
    tests = [f"portable/tests/{name}.cc" for name in ("own_pool_test", "expect", "fake_executor")]
    flags = ["-std=c++17", "-I.", "-O1", "-g", "-fsanitize=thread", "-pthread"]
    sources = [*tests, *ROOT.glob("portable/private/*.cc"), *ROOT.glob("portable/systems/*.cc")]
    succeed("c++", *flags, *sources, "-o", tmp_path / "test", cwd=ROOT)
    # Older runtimes cannot start where addresses are as random as on a recent kernel.
    output = succeed(
        "setarch", "--addr-no-randomize", tmp_path / "test", TSAN_OPTIONS="verbosity=1"
    )
    assert "Running under ThreadSanitizer" in output
    assert "WARNING" not in output
