"""The route without Bazel."""

import os
import re
import shutil
import sys
import uuid

import pytest

from tests.support import wheels
from tests.support.checkout import DATA, SOURCES, Checkout
from tests.support.commands import path_without, succeed
from tests.support.repository import COMPILE_CACHE, ROOT
from tfop.base.process import succeeds

ZERO_OUT = "tensorflow_zero_out/python/ops/_zero_out_ops.so"
TIME_TWO = "tensorflow_time_two/python/ops/_time_two_ops.so"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("make") / "my ops")


@pytest.fixture(scope="module")
def variables(tree, tmp_path_factory):
    """There is no Bazel, and any compiler warning is an error."""
    path = path_without(tmp_path_factory.mktemp("path") / "bin", "bazel", "bazelisk")
    return {"PATH": path, "PYTHON_BIN_PATH": sys.executable, "CXXFLAGS": "-Wall -Werror"}


@pytest.fixture(scope="module")
def make(tree, variables):
    return lambda *targets: tree.succeed("make", *targets, **variables)


@pytest.fixture(scope="module")
def make_fails(tree, variables):
    return lambda *targets, **changes: tree.fail("make", *targets, **variables | changes)


@pytest.mark.parametrize(
    ("target", "library"),
    [
        ("zero_out_op", ZERO_OUT),
        ("op", ZERO_OUT),
        pytest.param("time_two_op", TIME_TWO, marks=pytest.mark.long("install")),
    ],
)
def test_builds_in_place(tree, make, target, library):
    (tree / library).unlink(missing_ok=True)
    make(target)
    assert (tree / library).exists()


@pytest.mark.parametrize(
    "target",
    [
        "zero_out_test",
        pytest.param("test_zero_out", marks=pytest.mark.long("install")),
        pytest.param("time_two_test", marks=pytest.mark.long("install")),
    ],
)
def test_runs_an_ops_test(make, target):
    assert "\nOK" in make(target)


def test_failing_test_fails_make(tree, make_fails):
    tree.add_op("failing", "named_op.cc", """copts = ['-DOP_NAME=\\\\"Failing\\\\"']""")
    assert "Write it in failing/python/ops/failing_ops_test.py" in make_fails("failing_test")
    tree.write("failing/python/ops/failing_ops_test.py", "raise SystemExit(1)")
    assert "failing_ops_test.py failed" in make_fails("failing_test")


@pytest.mark.long("install")
def test_wheel_has_the_same_files_as_bazels(tree, make, wheel, tmp_path):
    from_bazel = wheels.contents(wheel)
    make("pip_pkg")
    (wheel,) = (tree / "artifacts").glob("*-py3-none-manylinux_*.whl")
    wheels.assert_holds_only_the_examples(wheel)
    from_make = wheels.contents(wheel)
    assert from_make.keys() == from_bazel.keys()
    # Those hold machine code, its checksums, and the tag that it earns.
    same = [name for name in from_make if not name.endswith((".so", "RECORD", "WHEEL"))]
    assert [name for name in same if from_make[name] != from_bazel[name]] == []
    wheels.assert_holds_no_build_path(wheel, tree)
    code = "from tensorflow_time_two import time_two; print(time_two([4]).numpy())"
    assert "[8]" in succeed(sys.executable, "-c", code, cwd=wheels.install(wheel, tmp_path))


def test_wheel_of_one_op(tree, make):
    shutil.rmtree(tree / "artifacts", ignore_errors=True)
    make("zero_out_pip_pkg")
    (made,) = (tree / "artifacts").iterdir()
    assert [name for name in wheels.contents(made) if name.endswith(".so")] == [ZERO_OUT]


def test_only_what_changed_is_rebuilt(tree, make):
    tree.add_op("counted", "named_op.cc", "copts = ['-include counted/name.h']")
    tree.write("counted/name.h", '#define OP_NAME "First"')
    make("counted_op")
    assert "Compiling" not in make("counted_op")
    before = (tree / "counted/name.h").stat()
    tree.write("counted/name.h", '#define OP_NAME "Later"')
    os.utime(tree / "counted/name.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    make("counted_op")
    assert "Later" in (tree / "counted/python/ops/_counted_ops.json").read_text()


def test_projects_and_load_share_what_is_compiled(tree, variables, tmp_path):
    """This define is new to the cache, and the copy of the SDK lies elsewhere than the tool's."""
    variables = variables | {"CXXFLAGS": f"-O0 -Wall -Werror -DRUN={uuid.uuid4().hex}"}
    source = DATA / "debugged_portable.cc"
    code = "import sys, tfop.loading; tfop.loading.build(sys.argv[1])"
    succeed(sys.executable, "-c", code, source, cwd=tmp_path, PYTHONPATH=ROOT, **variables)
    other, compiled = Checkout(tmp_path / "a\tb"), []
    for project in (tree, other):
        project.add_op("sharing", source.name, "abi = 'portable'")
        output = project.succeed("make", "sharing_op", **variables)
        compiled.append(re.findall("Compiling (.*)", output))
    assert compiled == [[f"sharing/{source.name}"], []]
    library = (other / "sharing/python/ops/_sharing_ops.so").read_bytes()
    assert not any(os.fsencode(path) in library for path in (tree.path, ROOT, COMPILE_CACHE))


def test_builds_where_the_home_folder_cannot_be_written(tree, variables, make_fails):
    tree.add_op("homeless", "named_op.cc", """copts = ['-DOP_NAME=\\\\"Homeless\\\\"']""")
    tree.succeed("make", "homeless_op", **variables, TFOP_CACHE="", XDG_CACHE_HOME=os.devnull)
    assert (tree / ".tfop/make/cache").is_dir()
    assert "Set TFOP_CACHE to a folder" in make_fails("homeless_op", TFOP_CACHE=os.devnull)


def test_incompatible_flag_stops_the_build_by_name(tree, make_fails):
    tree.add_op("flagged", "resource_op.cc")
    output = make_fails("flagged_op", CXXFLAGS="-std=c++14")
    assert "-std=c++14 is in the compiler flags" in output


def test_unknown_op_lists_the_known_ones(checkout):
    output = checkout.fail("make", "a;b$(c)_op")
    assert "No BUILD file has a custom_op named 'a;b$(c)'" in output
    assert "zero_out" in output


def test_gpu_only_needs_cuda_sources(checkout):
    assert "has no cuda_srcs" in checkout.fail("make", "zero_out_gpu_only")


def test_missing_compiler_is_named(checkout):
    assert "no C++ compiler g++-99" in checkout.fail("make", "op", CXX="g++-99")


def test_clean_removes_what_make_built_and_no_more(tree, make):
    make("zero_out_op")
    tree.write("tensorflow_zero_out/python/ops/_mine.so", "")
    make("clean")
    assert not list(tree.path.glob("*/python/ops/_*_ops.*"))
    assert not (tree / ".tfop/make").exists()
    assert (tree / "tensorflow_zero_out/python/ops/_mine.so").exists()
    assert all((tree / path).exists() for path in SOURCES)


@pytest.mark.long("install")
def test_wheel_needs_no_tools_in_the_users_environment(oldest_python, tmp_path):
    checkout = Checkout(tmp_path / "checkout", with_venv=False)
    site_packages = next(oldest_python.parents[1].glob("lib/*/site-packages"))
    before = sorted(site_packages.glob("[!_]*"))
    output = checkout.succeed("make", "zero_out_pip_pkg", PYTHON_BIN_PATH=oldest_python)
    assert "manylinux" in output
    assert sorted(site_packages.glob("[!_]*")) == before
    shutil.rmtree(checkout.path)


def test_pytest_builds_an_op_and_runs_its_test(tree, variables):
    (tree / ZERO_OUT).unlink(missing_ok=True)
    output = tree.succeed("pytest", "tensorflow_zero_out", "-k", "by_default", **variables)
    assert "1 passed" in output


def test_full_disk_is_one_line_and_leaves_no_output(tree, make, variables, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not succeeds([*unshare, "true"]):
        pytest.skip("This system allows no user namespace, in which to mount a small disk.")
    make("zero_out_op")
    steps = 'mount -t tmpfs -o size=$1 small "$0" && eval "$2"; status=$?; ls -A "$0"; exit $status'
    for size, command in [
        ("4k", 'tf/tfop.sh wheel --op=zero_out "$0"'),
        ("64k", 'TMPDIR="$0" tf/tfop.sh wheel --op=zero_out elsewhere'),
        ("160k", 'TMPDIR="$0" tf/tfop.sh wheel --op=zero_out elsewhere'),
    ]:
        output = tree.fail(*unshare, "sh", "-c", steps, tmp_path, size, command, **variables)
        *_, before, error = output.splitlines()
        assert before.startswith("CUDA") and error.startswith("error: No space left"), output
        assert not (tree / "elsewhere").exists()
