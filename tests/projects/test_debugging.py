"""Sanitizers and gdb, for both kinds of op, by Bazel, by make and by tfop.load."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support.checkout import DATA, Folder
from tests.support.commands import environment, path_without
from tests.support.docs import blocks
from tests.support.repository import ROOT

CASES = DATA / "debugging"
LOOSE_LOADER = """
import pathlib, tensorflow as tf
ops = tf.load_op_library(str(pathlib.Path(__file__).resolve().with_name("loose.so")))
"""
FAULTS = {
    "asan": {"overrun": "heap-buffer-overflow"},
    "tsan": {"race": "data race", "copy": "data race"},
}
ABIS = pytest.mark.parametrize("abi", ["portable", "native"])


def write_test(workspace, path, module):
    workspace.write(path, (CASES / "op_test.py.in").read_text().replace("MODULE", module))


def add_debugged(workspace, abi):
    name = f"debugged_{abi}"
    workspace.add_op(name, f"{name}.cc", f"abi = {abi!r}")
    write_test(workspace, f"{name}/python/ops/{name}_ops_test.py", name)
    return name


def outcome(*command, cwd, typed="", **variables):
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=environment(**variables),
        input=typed,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def assert_finds_only_the_faults(run, abi, config):
    status, output = run("")
    assert status == 0 and "Sanitizer:" not in output, output[-6000:]
    lines = (DATA / f"debugged_{abi}.cc").read_text().splitlines()
    for fault, report in FAULTS[config].items():
        (line,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"// {fault}"))
        status, output = run(fault)
        assert status != 0 and report in output, f"{fault}: {output[-6000:]}"
        assert re.search(rf"#[0-3] .*debugged_{abi}\.cc:{line}\b", output), output[-6000:]


@pytest.mark.long("loop")
@ABIS
@pytest.mark.parametrize("config", FAULTS)
@pytest.mark.parametrize("route", ["bazel", "make"])
def test_report_names_the_authors_line(workspace, route, config, abi):
    name = add_debugged(workspace, abi)
    command = {
        "bazel": ["bazel", "test", f"--config={config}", "--test_env=FAULT", f"//{name}/..."],
        "make": ["make", f"{name}_test", f"CONFIG={config}"],
    }[route]
    assert_finds_only_the_faults(
        lambda fault: outcome(*command, cwd=workspace.path, FAULT=fault), abi, config
    )
    assert not list((workspace / name).rglob("*.so"))  # A plain Python could not import that.


@pytest.mark.long("loop")
def test_loader_in_no_package_gets_the_build_of_the_config(workspace):
    workspace.write("loose/code/loader.py", LOOSE_LOADER)
    write_test(workspace, "loose/code/loose_ops_test.py", "loader")
    shutil.copy(DATA / "debugged_native.cc", workspace / "loose")
    workspace.write(
        "loose/BUILD",
        'load("//tf:defs.bzl", "custom_op")\n'
        'custom_op(name = "loose", srcs = ["debugged_native.cc"], library = "code/loose.so")\n',
    )
    workspace.succeed("make", "loose_op")  # The ordinary build then lies beside the loader.
    for command in (
        ["make", "loose_test", "CONFIG=asan"],
        ["bazel", "test", "--config=asan", "--test_env=FAULT", "//loose/..."],
    ):
        run = partial(outcome, *command, cwd=workspace.path)
        assert_finds_only_the_faults(lambda fault, run=run: run(FAULT=fault), "native", "asan")


@pytest.mark.parametrize(
    "path", ["Path(__file__).resolve().with_name('x.so')", "'./x.so'", "FIXED"]
)
def test_own_layout_runs_the_build_under_test_or_fails(tmp_path, path):
    sources, tree = Folder(tmp_path / "sources"), Folder(tmp_path / "tree")
    for folder, number in [(sources, 1), (tree, 2)]:
        folder.write("x.c", f"int number(void) {{ return {number}; }}")
        folder.succeed("cc", "-shared", "-o", "x.so", "x.c")
    names = f"import ctypes; from pathlib import Path; FIXED = {str(sources / 'x.so')!r}"
    sources.write("loader.py", f"{names}\nlibrary = ctypes.CDLL({path})")
    sources.write("x_test.py", "import loader\nassert not print('build', loader.library.number())")
    for name in ("loader.py", "x_test.py"):
        (tree / name).symlink_to(sources / name)
    scripts = ROOT / "tf/private/run_in_copy.py", ROOT / "tfop/testing/run_test_file.py"
    command = [sys.executable, scripts[0], tree.path, "x.so", scripts[1], "x_test.py"]
    if path == "FIXED":
        assert "which is not the build under test" in sources.fail(*command)
    else:
        assert sources.succeed(*command) == "build 2\n"


@pytest.mark.long("loop")
@ABIS
@pytest.mark.parametrize("config", FAULTS)
def test_script_that_loads_is_started_again(tmp_path, config, abi):
    command = [sys.executable, CASES / "load_and_call.py", DATA / f"debugged_{abi}.cc", config]
    variables = {"PYTHONPATH": ROOT}
    assert_finds_only_the_faults(
        lambda fault: outcome(*command, cwd=tmp_path, FAULT=fault, **variables), abi, config
    )


@pytest.mark.long("loop")
def test_program_that_cannot_restart_is_sent_to_tfop_run(tmp_path):
    code = (CASES / "load_and_call.py").read_text()
    python = [sys.executable, "-c", code, DATA / "debugged_portable.cc"]
    variables = {"PYTHONPATH": ROOT, "FAULT": "overrun"}
    status, output = outcome(*python, "asan", cwd=tmp_path, **variables)
    assert status == 1 and "`tfop run --config=asan jupyter lab`" in output
    through = [sys.executable, "-m", "tfop", "run", "--config=asan", *python]
    assert "heap-buffer-overflow" in outcome(*through, "", cwd=tmp_path, **variables)[1]
    assert "another sanitizer" in outcome(*through, "tsan", cwd=tmp_path, **variables)[1]


@pytest.mark.long("loop")
def test_commands_of_the_manual_pass_on_a_new_op(created):
    (commands,) = blocks("docs/how-to/debugging.md", "sh")
    output = created.succeed("bash", "-ec", commands["text"])
    assert "PASSED" in output and "Sanitizer:" not in output
    assert "2 tests pass" in created.succeed("make", "--assume-old=setup", "test", "CONFIG=debug")


@pytest.mark.long("loop")
@ABIS
@pytest.mark.parametrize("test", ["test_calls", "test_checks"])
def test_gdb_stops_in_the_kernel(workspace, conda_forge, abi, test):
    name = add_debugged(workspace, abi)
    gdb = shutil.which("gdb") or conda_forge("gdb", "gdb") / "bin/gdb"
    path = os.pathsep.join([environment()["PATH"], os.path.dirname(gdb)])
    command = [sys.executable, "-m", "tfop", "debug", name, f"OpTest.{test}"]
    typed = "set scheduler-locking on\nnext\nnext\nnext\nprint size\nkill\nquit\n"
    _, output = outcome(*command, cwd=workspace.path, typed=typed, PATH=path)
    assert re.search(rf"(?s)Breakpoint \S+ Debugged::[cC]ompute .* at {name}/{name}.cc:", output), (
        output
    )
    assert f"$1 = {7 if test == 'test_checks' else 1 << 20}" in output, output


def test_debug_without_gdb_says_so(checkout, tmp_path):
    path = path_without(tmp_path / "bin", "gdb")
    assert "There is no gdb" in checkout.fail("make", "zero_out_debug", PATH=path)


NO_MAIN = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        (NO_MAIN, False),
        (NO_MAIN.replace("test_it", "check_it") + "unittest.main()", False),
        (NO_MAIN.replace("test_it", "test_session") + "unittest.main()", False),
        ("def test_it(): assert True", False),
        ("", False),
        (NO_MAIN.replace("pass", "self.fail()") + "unittest.main()", False),
        (NO_MAIN + "unittest.main()", True),
        (NO_MAIN.replace("pass", "self.skipTest('no GPU')") + "unittest.main()", True),
        (
            "def test_it(): pass\nif __name__ == '__main__': __import__('pytest').main([__file__])",
            True,
        ),
        ("assert 1 + 1 == 2", True),
    ],
)
def test_file_that_runs_no_test_fails(tmp_path, text, passes):
    (tmp_path / "x_test.py").write_text(text)
    command = [sys.executable, ROOT / "tfop/testing/run_test_file.py", "x_test.py"]
    status, output = outcome(*command, cwd=tmp_path)
    assert (status == 0) == passes, output
    assert ("ran no test" in output) == (not passes and "fail()" not in text)


@pytest.mark.long("loop")
def test_make_and_bazel_fail_when_no_test_runs(created):
    with created.edited(
        "my_op/python/ops/my_op_ops_test.py", "import numpy", f"{NO_MAIN}exit()\nimport numpy"
    ):
        assert "ran no test" in outcome("make", "my_op_test", cwd=created.path)[1]
        assert "ran no test" in created.fail("bazel", "test", "//my_op:my_op_ops_py_test")
    created.succeed("make", "clean")
