"""Runs what the docs show, and compares their lists with the code."""

import ast
import re
import sys

import pytest

from tests.support import wheels
from tests.support.commands import succeed
from tests.support.docs import assert_links_lead_somewhere, blocks
from tests.support.groups import GROUPS
from tests.support.repository import ROOT
from tests.support.versions import MINOR, NEWEST, OLDEST
from tfop.project.config import Config
from tfop.project.settings import VARIABLES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_readme_commands(workspace):
    _, first, steps = (block["text"] for block in blocks("README.md", "sh"))
    # test_setup.py runs the one, and the other runs this test.
    assert re.findall(r"(?m)^make \w+", first) == ["make demo", "make test"]
    assert "manylinux" in workspace.succeed("bash", "-ec", steps)


def test_readme_python_and_docstrings(installed):
    _, example = blocks("README.md", "pycon")
    code = """
import doctest, sys
from tensorflow_time_two.python.ops import time_two_ops
from tensorflow_zero_out.python.ops import zero_out_ops
readme = doctest.DocTestParser().get_doctest(sys.argv[1], {}, "README", None, 0)
results = [doctest.DocTestRunner().run(readme), *map(doctest.testmod, [time_two_ops, zero_out_ops])]
sys.exit(any(result.failed or not result.attempted for result in results))
"""
    succeed(sys.executable, "-c", code, example["text"], cwd=installed)


@pytest.mark.parametrize(
    ("page", "code", "requirement"),
    [
        pytest.param(
            "native-op",
            "from tensorflow_cube import *; print(cube([3.0]))",
            f"=={MINOR}.*",
            marks=pytest.mark.full,
        ),
        (
            "portable-op",
            "from moving_average import *; print(moving_average([4.0, 50]))",
            ">=2.12",
        ),
    ],
    ids=["native", "portable"],
)
def test_tutorial(thin, page, code, requirement):
    (diff,) = (
        block["text"].splitlines(True) for block in blocks(f"docs/tutorial/{page}.md", "diff")
    )
    before, after = ("".join(line[1:] for line in diff if line[0] != mark) for mark in "+-")
    commands = ""
    for block in blocks(f"docs/tutorial/{page}.md"):
        if block["path"]:
            thin.write(block["path"], block["text"])
        elif block["kind"] == "sh":
            commands += block["text"]
    (thin / "artifacts").mkdir(exist_ok=True)
    (thin / "artifacts").rename(thin / "earlier")
    try:
        with thin.edited("BUILD", before, after):
            assert "tf.Tensor([8.]" in thin.succeed("bash", "-ec", commands)
        (wheel,) = (thin / "artifacts").iterdir()
        assert wheels.metadata(wheel)["Requires-Dist"].endswith(requirement)
        site = wheels.install(wheel, thin.path.parent / page)
    finally:
        thin.succeed("bash", "-ec", "rm -rf artifacts; mv earlier artifacts; git clean -dfq")
    assert "[27.]" in succeed(sys.executable, "-c", code, cwd=site)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert_links_lead_somewhere(page)
    assert page == PAGES[0] or f"({page.relative_to(ROOT)}" in PAGES[0].read_text()


def test_reference_lists_each_macro_argument_and_variable():
    functions = ast.parse((ROOT / "tf/defs.bzl").read_text()).body
    (macro,) = (node for node in functions if getattr(node, "name", "") == "custom_op")
    reference = (ROOT / "docs/reference/commands.md").read_text()
    for name in [*(argument.arg for argument in macro.args.args), *VARIABLES]:
        assert f"| `{name}` |" in reference


@pytest.mark.full
def test_c_host_commands(workspace):
    commands, printed = (blocks("examples/c_host/README.md", kind)[0] for kind in ("sh", "text"))
    try:
        assert workspace.succeed("bash", "-ec", commands["text"]).count(printed["text"]) == 3
    finally:
        workspace.succeed("make", "clean")


def test_packaging_lists_each_setting_and_the_default_versions():
    page = (ROOT / "docs/how-to/packaging.md").read_text()
    assert [name for name in Config.settings() if f"| `{name}` |" not in page] == []
    oldest, *_, newest = Config({}).tensorflow_versions
    assert (oldest, newest) == (OLDEST, NEWEST)
    assert re.search(rf"\| `tensorflow-versions` \|[^|]*{oldest} to {newest}", page)


def test_each_group_is_documented_and_runs_nightly():
    listed = re.search(
        r"(?s)group:(.*?)steps", (ROOT / ".github/workflows/nightly.yml").read_text()
    )
    assert re.findall(r"- ([\w-]+)", listed[1]) == list(GROUPS)
    page = (ROOT / "docs/architecture.md").read_text()
    assert [name for name in GROUPS if f"| `{name}` |" not in page] == []
