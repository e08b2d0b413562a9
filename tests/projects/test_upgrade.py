"""`tfop upgrade`, and what earlier releases' projects and stored files rely on."""

import shutil
import sys

import pytest

from tests.support.checkout import DATA, Folder
from tests.support.commands import environment, succeed
from tests.support.docs import blocks
from tests.support.tool import FIRST_RELEASE, LAST_RELEASE, unpack

FORMAT_1 = DATA / "format_1"


@pytest.fixture(scope="module")
def old_tool(tmp_path_factory):
    """The sources of the last release."""
    return unpack(LAST_RELEASE, tmp_path_factory.mktemp("release"))


def run_old_tool(old_tool, folder, *arguments):
    # With no TensorFlow on the path, `new` is quick.
    command = (sys.executable, old_tool / "tfop/__main__.py", *arguments)
    return succeed(*command, cwd=folder, PATH="/usr/bin:/bin")


def old_project(tool, old_tool, path, *options):
    project = tool.folder(path / "acme")
    run_old_tool(old_tool, project.path, "create", ".")
    run_old_tool(old_tool, project.path, "new", "my_op", *options)
    return project


def op_files(project):
    return Folder(project / "my_op").state()


@pytest.fixture(scope="module")
def upgraded(tool, old_tool, tmp_path_factory):
    project = old_project(tool, old_tool, tmp_path_factory.mktemp("upgrade"))
    project.replace("my_op/BUILD", '"portable",', '"portable",\n    lite = True,')
    shutil.copy(FORMAT_1 / "my_op_ops.pbtxt", project / "my_op/python/ops")
    before = op_files(project)
    project.succeed("bash", "-ec", blocks("docs/tutorial/starting.md#upgrading", "sh")[0]["text"])
    assert op_files(project) == before
    tool.lend_to(project)
    project.share_tools()
    project.commit()
    project.test_output = project.succeed("make", "my_op_test")
    return project


def test_upgraded_project_is_the_one_that_create_makes(upgraded, tool, tmp_path):
    fresh = tool.folder(tmp_path / "acme")
    fresh.succeed("tfop", "create", ".")
    for name in ("Makefile", "WORKSPACE", "configure.sh", "pyproject.toml", "tf/tfop.sh"):
        assert (upgraded / name).read_text() == (fresh / name).read_text()
    assert upgraded.succeed("tfop", "upgrade", "--dry-run").startswith("This was a dry run")
    assert upgraded.succeed("git", "status", "--porcelain") == ""


def test_its_tests_pass_with_the_snapshot_and_the_models_of_format_1(upgraded):
    assert "\nOK" in upgraded.test_output and "The ops match" in upgraded.test_output
    output = upgraded.succeed(sys.executable, FORMAT_1 / "run_models.py", PYTHONPATH=upgraded.path)
    assert "results [9.] [16.]" in output


def test_build_record_of_format_1_is_read(upgraded, tmp_path):
    shutil.copytree(upgraded / "my_op", tmp_path / "my_op")
    shutil.copy(FORMAT_1 / "record.json", tmp_path / "my_op/python/ops/_my_op_ops.json")
    assert "op Acme>MyOp" in upgraded.succeed("tfop", "doctor", tmp_path / "my_op")


def test_copy_of_the_first_release_takes_the_step_of_the_changelog(tool, old_tool, tmp_path):
    project = tool.folder(unpack(FIRST_RELEASE, tmp_path / "acme"))
    project.succeed(sys.executable, "-m", "tfop", "init", "acme")
    before = project.state()
    assert f"commit {LAST_RELEASE}" in project.fail("tfop", "upgrade")
    assert project.state() == before
    run_old_tool(old_tool, project.path, "upgrade")
    assert f"The project pins {tool.pin}" in project.succeed("tfop", "upgrade")
    tool.lend_to(project)
    assert "make release" in project.succeed("make", "help")


@pytest.mark.long("projects")
def test_project_with_its_own_venv_and_a_cuda_op_passes_make_test(tool, old_tool, tmp_path):
    project = old_project(tool, old_tool, tmp_path, "--cuda")
    bare = ":".join(environment()["PATH"].split(":")[1:])
    project.variables |= {"PATH": f"{tool.program.parent}:{bare}", "PYTHON": sys.executable}
    project.write("user.bazelrc", "build --define=precompiled_header=false\n")
    project.succeed("make", "setup")
    before = op_files(project)
    project.succeed("tfop", "upgrade")
    assert op_files(project) == before
    try:
        assert "3 tests pass" in project.succeed("make", "test", "lint")
    finally:
        project.succeed(".venv/bin/bazel", "clean", "--expunge")
    project.remove()
