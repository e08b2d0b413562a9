"""`tfop upgrade`, and what the first release's projects, programs and models rely on."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from tests.support.checkout import Folder
from tests.support.commands import environment
from tests.support.docs import blocks
from tests.support.tool import first_release
from tfop.base.changes import Changes
from tfop.scaffold import thin
from tfop.scaffold.released import appended_to, released
from tfop.scaffold.upgrade import renew_starters

OLD_TFOP = (sys.executable, "-m", "tfop")
SAVE = """
import tensorflow as tf, my_op
model = tf.Module()
model.f = tf.function(my_op.my_op, input_signature=[tf.TensorSpec([1])])
tf.saved_model.save(model, "../model")
converter = tf.lite.TFLiteConverter.from_saved_model("../model")
converter.allow_custom_ops = True
open("../model.tflite", "wb").write(converter.convert())
"""
LOAD = """
import tensorflow as tf, my_op
lite = tf.lite.Interpreter("../model.tflite", experimental_delegates=[my_op.lite_delegate()])
(y,) = lite.get_signature_runner()(x=tf.constant([4.0])).values()
print("results", tf.saved_model.load("../model").f([3.0]).numpy(), y)
"""


def old_project(tool, path, *options):
    project = tool.folder(path / "acme")
    first_release(project.path)
    project.succeed(*OLD_TFOP, "init", "acme", *options)
    return project


def op_files(project):
    names = project.succeed("git", "ls-files", "my_op").split()
    return {name: (project / name).read_bytes() for name in names}


@pytest.fixture(scope="module")
def upgraded(tool, tmp_path_factory):
    """With models, a library and a record that the first release made."""
    project = old_project(tool, tmp_path_factory.mktemp("upgrade"))
    project.share_tools()
    project.succeed(*OLD_TFOP, "new", "my_op")
    project.replace("my_op/BUILD", '"portable",', '"portable",\n    lite = True,')
    project.succeed("make", "my_op_op")
    project.succeed(sys.executable, "-c", SAVE)
    for name in ("conftest.py", "tests/test_wheel.py"):  # Programs on its Python modules.
        project.append(name, "# Mine.\n")
    project.commit()
    project.op_files = op_files(project)
    shutil.copytree(project / "my_op", project.path.parent / "old/my_op")
    project.succeed("bash", "-ec", blocks("docs/tutorial/starting.md#upgrading", "sh")[0]["text"])
    tool.lend_to(project)
    project.commit()
    return project


def test_is_small_and_its_op_is_unchanged(upgraded):
    assert upgraded.tracked_lines(besides=("my_op/", "LICENSE")) <= 400
    assert op_files(upgraded) == upgraded.op_files and len(upgraded.op_files) > 6
    assert not [name for name in ("tfop", "portable", "gpu", "docs") if (upgraded / name).exists()]
    assert upgraded.succeed("tfop", "upgrade", "--dry-run").startswith("This was a dry run")


def test_its_tests_snapshot_and_models_still_work(upgraded):
    output = upgraded.succeed("make", "my_op_test")
    assert "\nOK" in output and "The ops match" in output
    assert "results [9.] [16.]" in upgraded.succeed(sys.executable, "-c", LOAD)


def test_its_old_build_record_is_read(upgraded):
    old = upgraded.path.parent / "old"
    shutil.copy(
        upgraded / ".tfop/sdk/tf/private/op_loader.py", old / "my_op/python/ops/_op_loader.py"
    )
    assert "op Acme>MyOp" in upgraded.succeed("tfop", "doctor", old / "my_op")


def test_its_programs_on_the_old_modules_still_work(upgraded):
    output = upgraded.succeed("pytest", "-k", "wheel or squares", PYTHONPATH=upgraded / ".tfop/sdk")
    assert "2 passed" in output


def test_recorded_digests_are_those_of_the_release(tmp_path):
    first_release(tmp_path)
    files = {p.relative_to(tmp_path): p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()}
    assert released("first_release").keys() - files.keys() == set()
    assert [
        path
        for path, content in files.items()
        if appended_to("first_release", path, content) != b""
    ] == []
    assert appended_to("first_release", Path("Makefile"), b"#" + files[Path("Makefile")]) is None


def test_edited_and_own_files_are_kept_and_named(tool, tmp_path):
    project = old_project(tool, tmp_path)
    project.append("portable/op.h", "// Mine.\n")
    project.append("gpu/BUILD", "# Mine.\n")
    project.append("Makefile", "\nown:\n\t@echo my target\n")
    project.replace("WORKSPACE", "load(", "# Mine.\nload(")
    project.replace(".github/workflows/tests.yml", "45", "50")
    project.write("tfop/notes.txt", "mine")
    project.write(
        "mine/BUILD", 'load("//gpu:triton.bzl", "triton_kernel")\nDEPS = ["//gpu:check"]\n'
    )
    (project / "tf/defs.bzl").write_text((project / "tf/defs.bzl").read_text(), newline="\r\n")
    before = project.state()

    diff = project.succeed("tfop", "upgrade", "--dry-run")
    assert "remove tfop/cli.py\n" in diff and f'+requires = ["{tool.pin}"]' in diff
    assert project.state() == before

    output = project.succeed("tfop", "upgrade")
    named = [line.split()[2][:-1] for line in output.splitlines() if line.startswith("You edited")]
    assert named == [
        ".github/workflows/tests.yml",
        "Makefile",
        "WORKSPACE",
        "gpu/BUILD",
        "portable/op.h",
    ]
    for name in ("portable/op.h", "tfop/notes.txt", "mine/BUILD", ".ci/run", "LICENSE"):
        assert (project / name).read_bytes() == before[project / name]
    for name in ("WORKSPACE", "gpu/BUILD"):
        assert (project / f"{name}.before-upgrade").read_bytes() == before[project / name]
    assert '"@tensorflow_custom_ops//gpu:check"' in (project / "gpu/BUILD").read_text()
    assert "triton_kernel = _triton_kernel" in (project / "gpu/triton.bzl").read_text()
    tool.lend_to(project)
    assert project.succeed("make", "own").endswith("my target\n")


INTERRUPT = """
import os, pathlib, sys
from tfop.cli import main
fault, renames, rename = sys.argv.pop(1), [], pathlib.Path.rename
def interrupted(source, destination):
    renames.append(source)
    if len(renames) == 100 and fault == "disk":
        raise OSError(28, os.strerror(28))
    if len(renames) == 100:
        os.kill(os.getpid(), int(fault))
    return rename(source, destination)
pathlib.Path.rename = interrupted
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("fault", "message"), [(int(signal.SIGINT), "Interrupted"), ("disk", "No space left")]
)
def test_interruption_changes_nothing(tool, tmp_path, fault, message):
    project = old_project(tool, tmp_path)
    before = project.state()
    python = tool.environment / "bin/python"
    assert message in project.fail(python, "-I", "-c", INTERRUPT, fault, "upgrade")
    assert project.state() == before


def test_thin_project_gets_the_new_pin_and_keeps_its_comments(tool, tmp_path):
    project = tool.create(tmp_path / "acme", with_tensorflow=False)
    text = (project / "pyproject.toml").read_text()
    project.succeed("tfop", "upgrade", "--tool", tool.sdist)
    assert (project / "pyproject.toml").read_text() == text.replace(
        tool.wheel.name, tool.sdist.name
    )
    project.succeed("tfop", "upgrade")
    assert (project / "pyproject.toml").read_text() == text


def test_starters_are_recorded_so_that_a_later_tool_can_renew_them(tmp_path, monkeypatch):
    starters = thin.starters()
    assert [
        n for n, content in starters.items() if appended_to("thin", Path(n), content) != b""
    ] == []
    project = Folder(tmp_path)
    for name, content in starters.items():
        project.write(name, content.decode())
    project.append("Makefile", "mine:\n")
    project.replace("tf/defs.bzl", "Forwards", "Mine")
    monkeypatch.setattr(thin, "starters", lambda: dict.fromkeys(starters, b"later\n"))
    changes = Changes(tmp_path)
    assert list(renew_starters(changes)) == [Path("tf/defs.bzl")]
    assert (changes.read("tf/tfop.sh"), changes.read("Makefile")) == (b"later\n", b"later\nmine:\n")
    assert changes.read("BUILD") == starters["BUILD"]


def test_repository_does_not_upgrade_itself(checkout):
    assert "this project's own copy" in checkout.fail(*OLD_TFOP, "upgrade")


@pytest.mark.full
def test_project_with_a_cuda_op_passes_make_test_and_lint(tool, tmp_path):
    """With its own .venv, as the first release made it."""
    project = old_project(tool, tmp_path)
    bare = ":".join(environment()["PATH"].split(":")[1:])
    project.variables["PATH"] = f"{tool.program.parent}:{bare}"
    project.write("user.bazelrc", "build --define=precompiled_header=false\n")
    project.succeed("make", "setup", PYTHON=sys.executable)
    project.succeed(".venv/bin/python", "-m", "tfop", "new", "my_op", "--cuda")
    project.succeed("tfop", "upgrade")
    project.commit()
    assert project.tracked_lines(besides=("my_op/", "LICENSE")) <= 400
    try:
        assert "3 tests pass" in project.succeed("make", "test", "lint", PYTHON=sys.executable)
        assert "breaks" not in project.succeed(".venv/bin/python", "-m", "tfop", "snapshot")
        assert "# Has a gradient" in (project / "my_op/python/ops/my_op_ops.pbtxt").read_text()
    finally:
        project.succeed(".venv/bin/bazel", "clean", "--expunge")
    project.remove()


def test_shipped_examples_stay(tool, tmp_path):
    project = old_project(tool, tmp_path, "--keep-examples")
    project.succeed("tfop", "upgrade")
    assert (project / "tensorflow_time_two/cc/kernels/time_two_xla.cc").exists()
    assert not (project / "examples").exists() and not (project / "benchmarks").exists()
    assert '"@tensorflow_custom_ops//gpu:host_cuda"' in (project / "gpu/BUILD").read_text()
