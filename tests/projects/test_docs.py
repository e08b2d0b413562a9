"""Runs what the docs show, and compares their lists with the code."""

import ast
import re
import sys

import pytest

from tests.support import wheels
from tests.support.checkout import DATA, SOURCES
from tests.support.commands import succeed
from tests.support.docs import assert_links_lead_somewhere, blocks, links, read
from tests.support.groups import GROUPS
from tests.support.repository import ROOT
from tests.support.versions import ALL_FOR_PORTABLE, MINOR, NEWEST, OLDEST
from tfop.project.config import Config
from tfop.project.settings import VARIABLES

PAGES = sorted(ROOT / path for path in SOURCES if str(path).endswith(".md"))
# A project gets these in .tfop/sdk.
MANUAL = [ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_readme_commands(workspace):
    first, *_ = blocks("README.md")
    # test_setup.py runs the one, and the other runs this test.
    assert re.findall(r"(?m)^make \w+", first["text"]) == ["make demo", "make test"]
    (steps,) = blocks("README.md#the-examples", "sh")
    assert "manylinux" in workspace.succeed("bash", "-ec", steps["text"])


def test_readme_python_and_docstrings(installed):
    (example,) = blocks("README.md#the-examples", "pycon")
    succeed(sys.executable, DATA / "run_doctests.py", example["text"], PYTHONPATH=installed)


def follow(page, project):
    """Writes the files, applies the diffs and runs the commands of a page, in its order."""
    output = ""
    for block in blocks(page):
        if block["kind"] == "sh":
            output += project.succeed("bash", "-ec", block["text"])
        elif block["kind"] == "diff":
            lines = block["text"].splitlines(keepends=True)
            before = "".join(line[1:] for line in lines if not line.startswith("+"))
            after = "".join(line[1:] for line in lines if not line.startswith("-"))
            project.replace(block["path"], before, after)
        else:
            project.write(block["path"], block["text"])
    return output


def test_portable_tutorial(tool, tmp_path):
    project = tool.create(tmp_path / "acme")
    output = follow("docs/tutorial/portable-op.md", project)
    assert "Ran 5 tests" in output and "tf.Tensor([8.]" in output
    (wheel,) = (project / "artifacts").iterdir()
    assert f"tensorflow>={ALL_FOR_PORTABLE[0]}" in wheels.metadata(wheel).get_all("Requires-Dist")
    code = "from moving_average import *; print(moving_average([4.0, 50]))"
    site = wheels.install(wheel, tmp_path / "site")
    assert "[27.]" in succeed(sys.executable, "-c", code, cwd=site)


@pytest.mark.long("projects")
def test_native_tutorial(tool, tmp_path):
    project = tool.create(tmp_path / "acme")
    try:
        assert "2 tests pass" in follow("docs/tutorial/native-op.md", project)
    finally:
        project.succeed("bazel", "clean", "--expunge")
    (wheel,) = (project / "artifacts").iterdir()
    assert wheels.metadata(wheel)["Requires-Dist"].endswith(f"=={MINOR}.*")
    site = wheels.install(wheel, tmp_path / "site")
    code = "from cube import cube; print(cube([3.0]))"
    assert "[27.]" in succeed(sys.executable, "-c", code, cwd=site)


@pytest.mark.long("projects")
def test_commands_of_the_c_example(workspace):
    page = "examples/c_host/README.md"
    commands, printed = blocks(page, "sh")[0]["text"], blocks(page, "text")[0]["text"]
    try:
        assert workspace.succeed("bash", "-ec", commands).count(printed) == 3
    finally:
        workspace.succeed("make", "clean")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    assert_links_lead_somewhere(page)


def test_readme_lists_each_page_of_the_manual():
    assert set(MANUAL) <= {target for target, _ in links(ROOT / "README.md")}


def test_manual_links_only_to_what_a_project_has():
    assert {target for page in MANUAL for target, _ in links(page)} <= set(MANUAL)


def test_pages_that_the_sources_name_exist():
    named = {
        page.decode()
        for path in SOURCES
        for page in re.findall(rb"docs/[\w-]+/[\w-]+\.md", (ROOT / path).read_bytes())
    }
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_reference_lists_each_macro_argument_and_variable():
    functions = ast.parse((ROOT / "tf/defs.bzl").read_text()).body
    (macro,) = (node for node in functions if getattr(node, "name", "") == "custom_op")
    reference = read("docs/reference/commands.md")
    for name in [*(argument.arg for argument in macro.args.args), *VARIABLES]:
        assert f"| `{name}` |" in reference


def test_packaging_lists_each_setting():
    page = read("docs/how-to/packaging.md")
    assert [name for name in Config.settings() if f"| `{name}` |" not in page] == []


def test_range_of_versions_is_the_default_of_a_release():
    oldest, *_, newest = Config({}).tensorflow_versions
    assert (oldest, newest) == (OLDEST, NEWEST)
    for section in ("README.md#limits", "docs/reference/support.md#versions"):
        assert f"{oldest} to {newest}" in read(section)
        assert ALL_FOR_PORTABLE[0] in read(section)


def test_each_group_is_documented_and_runs_nightly():
    listed = re.search(
        r"(?s)group:(.*?)steps", (ROOT / ".github/workflows/nightly.yml").read_text()
    )
    assert re.findall(r"- ([\w-]+)", listed[1]) == list(GROUPS)
    page = read("docs/architecture.md#long-tests")
    assert [name for name in GROUPS if f"| `{name}` |" not in page] == []
