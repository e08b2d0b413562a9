"""`init`, `new` and `compile-commands`."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from tests.support import wheels
from tests.support.checkout import Checkout
from tests.support.commands import fail, succeed
from tests.support.docs import assert_links_lead_somewhere
from tests.support.repository import environments
from tfop.scaffold.names import python_function

TFOP = (sys.executable, "-m", "tfop")
MAKE_TEST = ("make", "--assume-old=setup", "test")
DIFFERENTIATE = """
import importlib, sys, tensorflow as tf
for name in sys.argv[1:]:
    package, _, function = name.partition(".")
    op = getattr(importlib.import_module(package), function)
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = op(x)
    graph = tf.function(op).get_concrete_function(tf.TensorSpec([])).graph
    print(graph.get_operations()[1].type, float(y), float(tape.gradient(y, x)))
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("project") / "acme ops")
    checkout.succeed(*TFOP, "init", "acme")
    commands = re.search(r"(?s)```sh\n(.*?)```", (checkout / "README.md").read_text())[1]
    try:
        checkout.succeed("bash", "-ec", commands.replace("make setup", "true"))
        yield checkout
    finally:
        checkout.succeed("bazel", "clean", "--expunge")


def test_docs_hold_after_init(checkout):
    checkout.succeed(*TFOP, "init", "acme")
    pages = sorted(checkout.path.glob("docs/**/*.md"))
    assert len(pages) > 15
    for page in pages:
        assert_links_lead_somewhere(page)
        assert not re.search("make (bench|test-full)", page.read_text()), page
        is_about_the_repository = False
        for section in re.split(r"(?m)^## ", page.read_text()):
            says_so = "tfop's repository" in " ".join(section.split())
            is_about_the_repository |= says_so and page.stem == "ascend"
            example = re.search(r"tensorflow_(zero_out|time_two)|examples/|benchmarks/", section)
            assert not example or says_so or is_about_the_repository, (page, example)


@pytest.mark.full
def test_wheel_of_a_new_project_has_only_its_op(project, tmp_path):
    (wheel,) = (project / "artifacts").iterdir()
    assert wheels.metadata(wheel)["Name"] == "acme"
    assert {name.partition("/")[0] for name in wheels.contents(wheel)} == {
        "my_op",
        "acme-0.1.0.dist-info",
    }
    site = wheels.install(wheel, tmp_path)
    (site / "README.md").write_text((project / "README.md").read_text().replace("```\n", "\n"))
    code = "import doctest; print(doctest.testfile('README.md', False))"
    assert "failed=0, attempted=2" in succeed(sys.executable, "-c", code, cwd=site)


@pytest.mark.full
def test_two_projects_with_one_op_name_live_side_by_side(project, checkout, tmp_path):
    checkout.succeed(*TFOP, "init", "zeta-ops", "--namespace", "Zeta")
    checkout.succeed(*TFOP, "new", "my_op", "--package", "zeta_ops")
    checkout.succeed("make", "pip_pkg")
    built = [next((each / "artifacts").iterdir()) for each in (project, checkout)]
    ops = {"my_op.my_op": "Acme>MyOp 9.0 6.0\n", "zeta_ops.my_op": "Zeta>MyOp 9.0 6.0\n"}

    python = environments.create(tmp_path / "env", "{}.{}".format(*sys.version_info))
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    (site / "tensorflow.pth").write_text("\n".join(p for p in sys.path if "site-packages" in p))
    pip = [sys.executable, "-m", "pip", "--python", python]

    def works(*names):
        output = succeed(python, "-c", DIFFERENTIATE, *names, cwd=tmp_path)
        assert output.endswith("".join(map(ops.get, names)))

    for order, removed in ((list(ops), "acme"), (list(ops)[::-1], "zeta-ops")):
        succeed(*pip, "install", "--no-index", "--no-deps", *built)
        works(*order)
        succeed(*pip, "uninstall", "--yes", removed)
        assert not list((site / order[0].partition(".")[0]).rglob("*.so"))
        works(order[1])


@pytest.mark.full
def test_each_kind_passes_lint_and_its_tests_and_ships(project, tmp_path):
    long_name = "native_op_with_a_name_that_fills_a_line_2d"
    project.succeed(*TFOP, "new", long_name, "--abi", "native")
    project.succeed(*TFOP, "new", "with_cuda", "--cuda")
    project.succeed(*TFOP, "lint")
    assert "7 tests pass" in project.succeed("bazel", "test", "//...")
    site = wheels.install(project.bazel_wheel(tmp_path / "wheel"), tmp_path / "site")
    names = [f"{name}.{name}" for name in ("my_op", long_name, "with_cuda")]
    assert succeed(sys.executable, "-c", DIFFERENTIATE, *names, cwd=site).count(" 9.0 6.0") == 3
    logs = (project / "bazel-testlogs").glob("*/*_snapshot_test/test.log")
    assert ["The ops match" in log.read_text() for log in logs] == [True] * 3


@pytest.mark.full
def test_new_cuda_op_builds_with_nvcc_and_on_the_oldest(checkout, cuda_12, oldest_python):
    checkout.succeed(*TFOP, "new", "with_cuda", "--cuda")
    variables = {"TF_NEED_CUDA": 1, "CUDA_TOOLKIT_PATH": cuda_12, "PYTHON_BIN_PATH": oldest_python}
    checkout.succeed("make", "with_cuda_test", CXXFLAGS="-Wall -Werror", **variables)
    assert "GPU kernels: float32" in checkout.succeed(*TFOP, "doctor", "with_cuda", **variables)


@pytest.mark.parametrize("minors", ["2.16", "2.12 2.19"])
@pytest.mark.full
def test_release_runs_the_checker_on_each_version(checkout, minors):
    checkout.succeed(*TFOP, "init", "acme")
    checkout.succeed(*TFOP, "new", "my_op")
    output = checkout.succeed("make", "--assume-old=setup", "release", TF_VERSIONS=minors)
    assert output.count("passed (3 tests)") == len(minors.split())


@pytest.mark.parametrize(
    ("options", "new"),
    [([], []), ([], ["my_op"]), (["--keep-examples"], [])],
    ids=["empty", "one op", "examples"],
)
@pytest.mark.full
def test_make_test_passes_after_init(checkout, options, new):
    readme = (checkout / "README.md").read_text()
    checkout.succeed(*TFOP, "init", "acme", *options)
    assert (checkout / ".before-init/README.md").read_text() == readme
    assert (checkout / "tensorflow_zero_out").exists() == bool(options)
    assert ("bench" in (checkout / "Makefile").read_text()) == bool(options)
    for name in new:
        checkout.succeed(*TFOP, "new", name)
    try:
        assert ("1 skipped" in checkout.succeed(*MAKE_TEST)) == (not options and not new)
    finally:
        checkout.succeed("bazel", "clean", "--expunge")


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("untouched") / "checkout")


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
    before = untouched.state()
    assert message in untouched.fail(*TFOP, *arguments)
    assert untouched.state() == before


INTERRUPT = """
import os, pathlib, runpy, sys
fault, renames, rename = sys.argv.pop(1), [], pathlib.Path.rename
def interrupted(source, destination):
    renames.append(source)
    if len(renames) == 3 and fault == "disk":
        raise OSError("No space left on device")
    if len(renames) == 3:
        os.kill(os.getpid(), int(fault))
    return rename(source, destination)
pathlib.Path.rename = interrupted
runpy.run_module("tfop", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("fault", "command", "message"),
    [
        (int(signal.SIGINT), "new", "Interrupted"),
        (int(signal.SIGTERM), "init", "status 143"),
        ("disk", "init", "No space left"),
    ],
)
def test_interruption_changes_nothing(untouched, fault, command, message):
    before = untouched.state()
    program = [sys.executable, "-c", INTERRUPT, fault, command, "acme"]
    assert message in untouched.succeed("sh", "-c", '"$@"; echo "status $?"', "-", *program)
    assert untouched.state() == before


def test_init_runs_once_and_keeps_comments_and_line_ends(checkout):
    text = (
        (checkout / "pyproject.toml").read_text().replace('"tensorflow-custom-ops"', "'x' # Mine")
    )
    (checkout / "pyproject.toml").write_text(text, newline="\r\n", encoding="utf-8-sig")
    checkout.succeed(*TFOP, "init", "acme.ops")
    edited = (checkout / "pyproject.toml").read_bytes()
    assert b'name = "acme.ops" # Mine\r\n' in edited
    assert b'op-namespace = "AcmeOps"\r\n' in edited
    assert "init has run" in checkout.fail(*TFOP, "init", "other")


@pytest.mark.parametrize(
    "data",
    ['[\n        "//tensorflow_zero_out:zero_out_py",  # é, mine\n    ]', "OPS", "OPS + []"],
)
def test_new_keeps_an_authors_list_of_packages(checkout, data):
    prefix = 'OPS = ["//tensorflow_zero_out:zero_out_py"]\n'
    checkout.write("BUILD", f'{prefix}sh_binary(name = "build_pip_pkg", data = {data})\n')
    code = """
from pathlib import Path
from tfop.base.changes import Changes
from tfop.project.ops import Workspace
from tfop.project.shipping import change_shipped
changes = Changes(Path.cwd())
change_shipped(changes, add=["//tensorflow_time_two:time_two_py"])
changes.apply()
print(sorted(op.name for op in Workspace(Path.cwd()).shipped()))
"""
    assert "['time_two', 'zero_out']" in checkout.succeed(sys.executable, "-c", code)
    assert data.lstrip("[") in (checkout / "BUILD").read_text()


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
    for name in ("time_two_xla.cc", "time_two_kernels.cu.cc", "max_unpool.cc", "runtime.cc"):
        entry = by_name[name]
        succeed(*entry["arguments"], "-M", "-MF", os.devnull, cwd=entry["directory"])
    checkout.write("compile_commands.json", "[]")
    assert "another tool" in fail(*TFOP, "compile-commands", cwd=checkout.path)
