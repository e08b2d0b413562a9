"""`init`, `new` and `compile-commands`."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support import wheels
from tests.support.checkout import DATA, Checkout
from tests.support.commands import fail, succeed
from tests.support.repository import environments
from tests.support.tool import assert_square
from tfop.scaffold.names import python_function

TFOP = (sys.executable, "-m", "tfop")
MAKE_TEST = ("make", "--assume-old=setup", "test")
DIFFERENTIATE = DATA / "differentiate.py"


@pytest.fixture(scope="module")
def project(tool, tmp_path_factory):
    """A clone that `init` has made a project, with the tool that it held."""
    checkout = Checkout(tmp_path_factory.mktemp("project") / "acme ops")
    (checkout / ".tfop/tool").unlink()
    checkout.succeed(*TFOP, "init", "acme")
    checkout.variables["PATH"] = tool.folder(checkout.path).variables["PATH"]
    try:
        checkout.succeed("tfop", "new", "my_op")
        assert "2 tests pass" in checkout.succeed(*MAKE_TEST)
        yield checkout
    finally:
        checkout.succeed("bazel", "clean", "--expunge")


@pytest.mark.long("projects")
def test_wheel_after_init_has_only_its_op(project, tmp_path):
    (wheel,) = (project / "artifacts").glob("*.whl")
    tops = {name.partition("/")[0] for name in wheels.contents(wheel)}
    assert tops == {"my_op", "acme-0.1.0.dist-info"}
    assert_square("my_op.my_op", cwd=wheels.install(wheel, tmp_path))


@pytest.mark.long("projects")
def test_two_projects_with_one_op_name_live_side_by_side(project, tool, tmp_path):
    other = tool.create(tmp_path / "zeta", "--name=zeta-ops", "--namespace=Zeta")
    other.succeed("tfop", "new", "my_op", "--package", "zeta_ops")
    other.succeed("make", "pip_pkg")
    built = [next((each / "artifacts").glob("*.whl")) for each in (project, other)]
    ops = {"my_op.my_op": "Acme>MyOp 9.0 6.0\n", "zeta_ops.my_op": "Zeta>MyOp 9.0 6.0\n"}

    python = environments.create(tmp_path / "env", "{}.{}".format(*sys.version_info))
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "tensorflow.pth").write_text("\n".join(p for p in sys.path if "site-packages" in p))
    pip = [sys.executable, "-m", "pip", "--python", python]

    def works(*names):
        output = succeed(python, DIFFERENTIATE, *names, cwd=tmp_path)
        assert output.endswith("".join(map(ops.get, names)))

    for order, removed in ((list(ops), "acme"), (list(ops)[::-1], "zeta-ops")):
        succeed(*pip, "install", "--no-index", "--no-deps", *built)
        works(*order)
        succeed(*pip, "uninstall", "--yes", removed)
        assert not list((site / order[0].partition(".")[0]).rglob("*.so"))
        works(order[1])


@pytest.mark.long("projects")
def test_each_kind_passes_lint_and_its_tests_and_ships(project, tmp_path):
    long_name = "native_op_with_a_name_that_fills_a_line_2d"
    project.succeed("tfop", "new", long_name, "--abi", "native")
    project.succeed("tfop", "new", "with_cuda", "--cuda")
    project.succeed("tfop", "lint")
    assert "6 tests pass" in project.succeed("bazel", "test", "//...")
    site = wheels.install(project.bazel_wheel(tmp_path / "wheel"), tmp_path / "site")
    names = [f"{name}.{name}" for name in ("my_op", long_name, "with_cuda")]
    assert succeed(sys.executable, DIFFERENTIATE, *names, PYTHONPATH=site).count(" 9.0 6.0") == 3
    logs = (project / "bazel-testlogs").glob("*/*_snapshot_test/test.log")
    assert ["is a draft" in log.read_text() for log in logs] == [True] * 3


@pytest.mark.long("projects")
def test_new_cuda_op_builds_with_nvcc_and_on_the_oldest(checkout, cuda_12, oldest_python):
    checkout.succeed(*TFOP, "new", "with_cuda", "--cuda")
    variables = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12, "PYTHON_BIN_PATH": oldest_python}
    checkout.succeed("make", "with_cuda_test", CXXFLAGS="-Wall -Werror", **variables)
    assert "GPU kernels: float32" in checkout.succeed(*TFOP, "doctor", "with_cuda", **variables)


@pytest.mark.parametrize("minors", ["2.16", "2.12 2.19"])
@pytest.mark.long("projects")
def test_release_runs_the_checker_on_each_version(tool, tmp_path, minors):
    fresh = tool.create(tmp_path / "acme")
    fresh.succeed("tfop", "new", "my_op")
    output = fresh.succeed("make", "--assume-old=setup", "release", TF_VERSIONS=minors)
    assert output.count("passed (3 tests)") == len(minors.split())


@pytest.mark.parametrize("options", [[], ["--keep-examples"]], ids=["empty", "examples"])
@pytest.mark.long("projects")
def test_make_test_and_lint_pass_after_init(tool, checkout, options):
    checkout.succeed(*TFOP, "init", "acme", "--tool", tool.wheel, *options)
    tool.lend_to(checkout)
    try:
        output = checkout.succeed(*MAKE_TEST, "lint")
    finally:
        checkout.succeed("bazel", "clean", "--expunge")
    assert ("zero_out([[1, 2], [3, 4]])" if options else "The wheel has no op yet") in output


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("untouched") / "checkout")
    checkout.before = checkout.state()
    return checkout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new", "docs"], "docs exists already"),
        (["new", "lambda"], "is a Python keyword"),
        (["new", "template"], "is a C++ keyword"),
        (["new", "conv2d"], "TensorFlow has an op Conv2D"),
        (["new", "numpy"], "is a module that is installed"),
        (["new", "json"], "a module of Python's own"),
        (["new", "timetwo"], "has the custom_op time_two"),
        (["new", "time_two_grad"], "with _grad at the end"),
        (["new", 'a"; $(id)'], "lower-case letters"),
        (["new", "../up"], "lower-case letters"),
        (["new", "fine", "--package", "import"], "is a Python keyword"),
        (["new", "fine", "--package", "a..b"], "which Python cannot import"),
        (["new", "fine", "--package", "docs.ops"], "docs exists already"),
        (["new", "fine", "--cuda", "--jax"], "Pass --abi portable"),
        (["init", 'a"b'], "cannot name a distribution"),
        (["init", "TensorFlow"], "would replace it"),
        (["init", "3d-ops"], "--namespace Acme"),
    ],
)
def test_refusal_changes_nothing(untouched, arguments, message):
    assert message in untouched.fail(*TFOP, *arguments)
    assert untouched.state() == untouched.before


def test_python_function_is_tensorflows():
    import tensorflow as tf
    from tensorflow.python.ops import gen_array_ops, gen_math_ops, gen_nn_ops

    for module in (gen_array_ops, gen_math_ops, gen_nn_ops):
        for op in set(dir(module)) & {name for name in dir(tf.raw_ops) if name[0].isupper()} - {
            "Any"
        }:
            function = python_function(op)
            assert hasattr(module, function) or hasattr(module, f"_{function}"), op


def test_compile_commands_compile(checkout):
    checkout.succeed(*TFOP, "compile-commands")
    checkout.succeed(*TFOP, "compile-commands")
    entries = json.loads((checkout / "compile_commands.json").read_text())
    by_name = {Path(entry["file"]).name: entry for entry in entries}
    for name in ("time_two_xla.cc", "time_two_kernels.cu.cc", "max_unpool.cc", "shape.cc"):
        entry = by_name[name]
        succeed(*entry["arguments"], "-M", "-MF", os.devnull, cwd=entry["directory"])
    checkout.write("compile_commands.json", "[]")
    assert "another tool" in fail(*TFOP, "compile-commands", cwd=checkout.path)
