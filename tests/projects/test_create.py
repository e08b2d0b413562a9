"""`tfop create`, and the life of the project that it makes."""

import re
import shutil
import sys

import pytest

from tests.support import wheels
from tests.support.checkout import Checkout, Folder
from tests.support.commands import fail, path_without, succeed
from tests.support.docs import blocks
from tests.support.repository import PROJECT, ROOT
from tests.support.tool import assert_square
from tfop.environments.known_good import LIMITS
from tfop.environments.python import interpreter
from tfop.project.ops import Workspace


def test_tracks_little_and_stays_clean(created):
    assert created.tracked_lines(besides=("my_op/", "LICENSE")) <= 250
    assert created.succeed("git", "status", "--porcelain") == ""
    assert created.succeed("git", "grep", "-c", "tfop @ file") == "pyproject.toml:1\n"


def test_wheel_has_the_op_alone_and_runs_without_the_tool(created, tmp_path):
    (wheel,) = (created / "artifacts").iterdir()
    assert wheels.metadata(wheel).get_all("Requires-Dist") == ["tensorflow>=2.12", *LIMITS]
    tops = {name.partition("/")[0] for name in wheels.contents(wheel)}
    assert tops == {"my_op", "acme-0.1.0.dist-info"}
    wheels.assert_holds_no_build_path(wheel, created)
    code = """
import doctest, importlib.util, sys
assert not importlib.util.find_spec("tfop")
print(doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(sys.argv[1], {}, "", "", 0)))
"""
    example = blocks("README.md", "pycon")[0]["text"]
    output = succeed(sys.executable, "-c", code, example, cwd=wheels.install(wheel, tmp_path))
    assert "failed=0, attempted=2" in output


def test_make_test_and_lint_pass(created):
    assert "demo: " not in (output := created.succeed("make", "--assume-old=setup", "test", "lint"))
    assert "2 tests pass" in output and "\nimport my_op\n" in output
    assert "shellcheck: 3 files" in output and "actionlint: 3 files" in output


@pytest.mark.long("projects")
def test_two_ops_share_a_nested_package(created, tmp_path):
    commands = blocks("docs/tutorial/starting.md#packages", "sh")[0]["text"]
    try:
        assert "3 tests pass" in created.succeed("bash", "-ec", commands)
        assert (created / "acme/ops/BUILD").read_text().count("custom_op(") == 1
        assert "already" in created.fail("tfop", "new", "second")
        with created.edited("acme/ops/python/ops/second_ops_test.py", "4.0]", "5.0]"):
            assert "second_ops_test.py failed" in created.succeed("sh", "-c", "! make second_test")
        created.succeed("make", "clean")
        created.succeed("tfop", "lint")
        created.write("acme/__init__.py", "from . import t_test\n")
        created.write("acme/t_test.py", "def test_statistic(x):\n    return x\n")
        created.write("acme/ops/z_test.py", "def z_test(x):\n    assert x\n")
        created.write("acme/ops/real_test.py", "import unittest\n")
        from_bazel = wheels.contents(created.bazel_wheel(tmp_path / "bazel"))
        created.succeed("tfop", "wheel", tmp_path / "make")
    finally:
        created.succeed("sh", "-c", "git checkout -q . && rm -r acme")
    (wheel,) = (tmp_path / "make").iterdir()
    assert wheels.contents(wheel).keys() == from_bazel.keys()
    tests = [name for name in from_bazel if name.endswith("_test.py")]
    assert sorted(tests) == ["acme/ops/z_test.py", "acme/t_test.py"]
    site = wheels.install(wheel, tmp_path / "site")
    assert_square("acme.ops.first", "acme.ops.second", "my_op.my_op", cwd=site)


@pytest.mark.parametrize(("argument", "place"), [("", "outer/"), ('package = "my_op",', "")])
@pytest.mark.long("projects")
def test_folder_inside_a_package_ships_there_unless_told(created, tmp_path, argument, place):
    (created / "outer").mkdir()
    created.write("outer/__init__.py", "")
    (created / "my_op").rename(created / "outer/my_op")
    try:
        with created.edited("outer/my_op/BUILD", "    abi", f"{argument} abi"):
            created.succeed("tfop", "wheel", "--op", "my_op", tmp_path)
    finally:
        (created / "outer/my_op").rename(created / "my_op")
        shutil.rmtree(created / "outer")
    names = wheels.contents(next(tmp_path.iterdir()))
    assert f"{place}my_op/__init__.py" in names and ("outer/__init__.py" in names) == bool(place)


def test_ops_of_each_kind_and_depth_get_tidy_build_files(tool, tmp_path):
    project = tool.create(tmp_path / "acme", with_tensorflow=False)
    (project / ".venv/bin").mkdir(parents=True)
    for linter in ("actionlint", "buildifier", "clang-format", "ruff", "shellcheck"):
        (project / ".venv/bin" / linter).symlink_to(f"{sys.prefix}/bin/{linter}")
    for name, package, *options in [
        ("middle", "a.b.c"),
        ("late", "a.b.c", "--cuda"),
        ("early", "a.b.c", "--cuda"),
        ("joined", "a.b.c", "--abi=portable", "--cuda", "--jax"),
        ("above", "a", "--abi=native"),
        ("second", "a"),
        ("first", "a", "--jax"),
    ]:
        project.succeed("tfop", "new", name, "--package", package, *options)
    project.succeed("tfop", "lint")
    assert (project / "a/b/c/BUILD").read_text().count('"//a:above_py"') == 3
    shared = Workspace(project.path).find("joined")
    assert (shared.name, shared.jax, len(shared.srcs), len(shared.cuda_srcs)) == (
        "middle",
        True,
        2,
        1,
    )
    exports = (project / "a/b/c/__init__.py").read_text()
    assert '__all__ = ["early", "joined", "late", "lite_delegate", "middle"]' in exports
    exports = (project / "a/__init__.py").read_text()
    assert re.findall(r"(\w+) import (\w+)", exports) == [
        ("_second_ops_functions", "first"),
        ("_second_ops_functions", "second"),
        ("above_ops", "above"),
    ]


@pytest.mark.long("projects")
def test_fresh_clone_installs_the_pinned_tool_and_pip_builds_it(created, tmp_path):
    succeed("git", "clone", "--quiet", "-c", "core.autocrlf=true", created.path, tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    assert not shutil.which("tfop", path=f"{sys.prefix}/bin")
    assert "run_configure_sh_first" in clone.fail("bazel", "build", "//...")
    clone.succeed("bazel", "shutdown")
    assert "Installing tfop in" in (output := clone.succeed("make", "help"))
    assert "make release" in output and "Installing" not in clone.succeed("./configure.sh")
    shutil.rmtree(clone / ".tfop")
    clone.succeed("pip", "install", "--no-deps", "--target", tmp_path / "site", ".")
    assert_square("my_op.my_op", cwd=tmp_path / "site")


@pytest.mark.long("projects")
def test_another_tool_hands_over_to_the_pinned_one(created):
    with created.edited("pyproject.toml", "tfop @ file:///", "tfop @ file:///absent/"):
        (created / ".tfop/tool").rename(created / ".tfop/lent")
        try:
            output = created.fail(sys.executable, "-m", "tfop", "clean", PYTHONPATH=ROOT)
        finally:
            shutil.rmtree(created / ".tfop/tool")
            (created / ".tfop/lent").rename(created / ".tfop/tool")
    assert "The pinned tool does not install" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["create", "a/b c"], "Pass it as --name"),
        (["create", "3d"], "--namespace Acme"),
        (["create", "file"], "is a file"),
        (["create", "acme", "--tool", "tfop"], "A bare name is refused"),
        (["create", "made"], "is a tfop project already"),
        (["create", "blocked"], "tf is in the way"),
        (["new", "my_op"], "is in no project"),
        (["upgrade"], "is in no project"),
    ],
)
def test_refusal_changes_nothing(tool, tmp_path, arguments, message):
    folder = tool.folder(tmp_path)
    for name in ("file", "made/tf/tfop.sh", "blocked/tf"):
        folder.write(name, "mine")
    before = folder.state()
    assert message in folder.fail("tfop", *arguments)
    assert folder.state() == before


def test_files_of_a_new_repository_stay(tool, tmp_path):
    folder = tool.folder(tmp_path / "acme")
    for name in ("README.md", "LICENSE", ".gitignore"):
        folder.write(name, "mine")
    folder.succeed("tfop", "create", ".")
    assert {(folder / name).read_text() for name in ("README.md", "LICENSE")} == {"mine"}
    assert (folder / ".gitignore").read_text().startswith("mine\n/.venv\n")


@pytest.mark.long("projects")
def test_readme_from_an_empty_folder(tmp_path):
    """With nothing borrowed, and a package that has a requirement."""
    repository = Checkout(tmp_path / "repository", with_venv=False)
    repository.commit()
    empty = Folder(tmp_path / "émpty")
    empty.path.mkdir()
    path = path_without(tmp_path / "bin", "bazel", "python", "python3", "pytest")
    (path / "python3").symlink_to(interpreter(PROJECT, "3.10"))
    empty.variables = {"PIPX_HOME": tmp_path / "pipx", "PIPX_BIN_DIR": path, "PATH": path}
    (block,) = blocks("README.md#from-an-op-to-a-wheel", "sh")
    commands = block["text"].replace("URL", repository.path.as_uri())
    project = Folder(empty / "acme")
    try:
        assert "2 tests pass" in empty.succeed("bash", "-ec", commands, PIPX_MAN_DIR=tmp_path)
        project.commit()
        assert project.tracked_lines(besides=("my_op/", "LICENSE")) <= 250
        site = wheels.install(next((project / "artifacts").iterdir()), tmp_path / "site")
        assert "No module named" in fail(sys.executable, "-c", "import tfop", cwd=site)
        assert_square("my_op.my_op", cwd=site)

        project.replace("pyproject.toml", "dependencies = []", 'dependencies = ["tomli-w"]')
        project.append("my_op/__init__.py", "\n\nimport tomli_w\n")
        project.write(
            "tests/test_mine.py", "from tfop.testing import CHECKS\ndef test(): assert CHECKS"
        )
        output = project.succeed("make", "test", PATH=path)
        assert re.search(r"(?s)2 tests pass.*import my_op.* 3 passed", output)
    finally:
        if (project / ".venv/bin/bazel").exists():
            project.succeed(".venv/bin/bazel", "clean", "--expunge")
    project.remove()
