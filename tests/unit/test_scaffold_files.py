"""The files that `init` and `upgrade` write, and what they keep."""

import errno
import os
import re
import signal
from pathlib import Path

import pytest

from tests.support.checkout import Folder
from tests.support.repository import ROOT
from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.project import Project
from tfop.project.ops import Workspace
from tfop.project.shipping import change_shipped
from tfop.scaffold import origin, starters
from tfop.scaffold.create import create
from tfop.scaffold.exporting import with_export
from tfop.scaffold.init import init
from tfop.scaffold.upgrade import renew_starters, upgrade

PIN = "tfop @ https://example.org/tfop.whl"


def init_in(checkout, name="acme", *, tool=PIN, keep_examples=False):
    init(Project(checkout.path), name, None, tool, keep_examples)


def tracked(folder):
    folder.commit()
    names = folder.succeed("git", "ls-files").split()
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture
def fresh(tmp_path):
    create(tmp_path / "acme", None, None, PIN)
    return Folder(tmp_path / "acme")


def test_init_makes_the_project_that_create_makes(checkout, fresh):
    checkout.write("notes/mine.txt", "mine")
    readme = (checkout / "README.md").read_text()
    init_in(checkout)
    ours, theirs = tracked(checkout), tracked(fresh)
    assert ours.pop("notes/mine.txt") == b"mine" and ours.keys() == theirs.keys()
    differing = {name for name in ours if ours[name] != theirs[name]}
    assert differing <= {*starters.LISTS, "BUILD", "pyproject.toml"}
    assert Workspace(checkout.path).shipped() == []
    made, wanted = Project(checkout.path).config, Project(fresh.path).config
    assert vars(made) | {"document": None} == vars(wanted) | {"document": None}
    assert made.build_requirements == [PIN] and made.document.keys() == wanted.document.keys()
    assert (checkout / ".before-init/README.md").read_text() == readme


def test_init_can_keep_the_examples(checkout):
    init_in(checkout, keep_examples=True)
    assert {op.name for op in Workspace(checkout.path).shipped()} == {"time_two", "zero_out"}
    assert (checkout / "examples/zstd_strings").is_dir() and (
        checkout / "cc-packages.lock"
    ).exists()


def test_init_runs_once_and_keeps_comments_and_line_ends(checkout):
    text = (checkout / "pyproject.toml").read_text()
    text = text.replace('"tensorflow-custom-ops"', "'x' # Mine")
    (checkout / "pyproject.toml").write_text(text, newline="\r\n", encoding="utf-8-sig")
    init_in(checkout, "acme.ops")
    edited = (checkout / "pyproject.toml").read_bytes()
    assert b"name = 'acme.ops' # Mine\r\n" in edited and b'op-namespace = "AcmeOps"\r\n' in edited
    with pytest.raises(UserError, match="init has run"):
        init_in(checkout, "other")


@pytest.mark.parametrize("is_edited", [False, True])
def test_init_pins_the_commit_only_if_origin_has_that_tool(checkout, tmp_path, is_edited):
    checkout.commit()
    checkout.succeed("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    commit = clone.succeed("git", "rev-parse", "HEAD").strip()
    expected = f"git+file://localhost{checkout.path}@{commit}#subdirectory=tool"
    if is_edited:
        clone.append("portable/op.h", "// Mine.\n")
        expected = (clone / ".before-init/tool").as_uri()
    init_in(clone, tool=None)
    assert Project(clone.path).config.build_requirements == [f"tfop @ {expected}"]


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://me:token@example.org/a/b.git", "https://example.org/a/b.git"),
        ("https://token@example.org/a/b", "https://example.org/a/b"),
        ("ssh://git:secret@example.org:22/a/b", "ssh://git@example.org:22/a/b"),
        ("git@example.org:a/b.git", "ssh://git@example.org/a/b.git"),
    ],
)
def test_pin_holds_no_secret_of_the_remote(remote, url):
    assert origin.public_url(Path(), remote) == url


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("command", ["init", "upgrade"])
def test_interruption_changes_nothing(checkout, fresh, monkeypatch, command, fault):
    folder = checkout if command == "init" else fresh
    before, rename, renames = folder.state(), Path.rename, []

    def interrupted(source, destination):
        renames.append(source)
        if len(renames) == 2 and fault is OSError:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if len(renames) == 2:
            signal.raise_signal(signal.SIGINT)
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(fault):
        init_in(folder) if command == "init" else upgrade(Project(folder.path), PIN + "2", False)
    assert folder.state() == before


def test_upgrade_moves_the_pin_and_keeps_the_comments(fresh):
    text = (fresh / "pyproject.toml").read_text()
    upgrade(Project(fresh.path), PIN + "2", dry_run=False)
    assert (fresh / "pyproject.toml").read_text() == text.replace(PIN, PIN + "2")


def test_repository_does_not_upgrade_itself():
    with pytest.raises(UserError, match="its own copy of the tool"):
        upgrade(Project(ROOT), PIN, dry_run=True)


def test_starters_are_recorded_so_that_a_later_tool_can_renew_them(fresh, monkeypatch):
    files = starters.files()
    renewed = files.keys() - {*starters.LISTS, "BUILD"}
    assert [name for name in renewed if starters.appended_to(name, files[name]) != b""] == []
    fresh.append("Makefile", "mine:\n")
    fresh.replace("tf/defs.bzl", "load(", "# Mine.\nload(")
    monkeypatch.setattr(starters, "files", lambda: dict.fromkeys(files, b"later\n"))
    changes = Changes(fresh.path)
    assert renew_starters(changes) == ["tf/defs.bzl"]
    assert (changes.read("tf/tfop.sh"), changes.read("Makefile")) == (b"later\n", b"later\nmine:\n")
    assert changes.read(".gitignore") == files[".gitignore"] + b"later\n"
    assert changes.read("BUILD") == files["BUILD"]


@pytest.mark.parametrize("name", ["Makefile", "ops.mk"])
def test_edited_makefile_of_the_last_release_includes_the_targets(fresh, name):
    fresh.write(name, "mine:\ninclude .tfop/sdk/tf/thin.mk\n")
    upgrade(Project(fresh.path), PIN, dry_run=False)
    assert (fresh / name).read_text() == "mine:\ninclude .tfop/sdk/tf/targets.mk\n"


@pytest.mark.parametrize(
    "data",
    ['[\n        "//tensorflow_zero_out:zero_out_py",  # é, mine\n    ]', "OPS", "OPS + []"],
)
def test_new_keeps_an_authors_list_of_packages(checkout, data):
    prefix = 'OPS = ["//tensorflow_zero_out:zero_out_py"]\n'
    checkout.write("BUILD", f'{prefix}sh_binary(name = "build_pip_pkg", data = {data})\n')
    changes = Changes(checkout.path)
    change_shipped(changes, add=["//tensorflow_time_two:time_two_py"])
    changes.apply()
    assert {op.name for op in Workspace(checkout.path).shipped()} == {"time_two", "zero_out"}
    assert data.lstrip("[") in (checkout / "BUILD").read_text()


def test_workflows_use_no_action_for_a_retired_node(fresh):
    oldest = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7}
    files = [*ROOT.glob(".github/**/*.yml"), *fresh.path.glob(".github/**/*.yml")]
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", "".join(map(Path.read_text, files)))
    assert {name for name, _ in used} == oldest.keys()
    assert [(name, version) for name, version in used if int(version) < oldest[name]] == []


@pytest.mark.parametrize("name", ["a", "z"])
@pytest.mark.parametrize(("ending", "indent"), [("_ops", "    "), ("_ops_functions", "")])
def test_only_a_wrapper_is_imported_under_the_test_for_tensorflow(name, ending, indent):
    source = b'__all__ = []\nif find_spec("tensorflow"):\n    from .python.ops.m_ops import m\n'
    lines = with_export(Path("__init__.py"), source, name + ending, name).decode().splitlines()
    assert any(
        x.startswith(f"{indent}from .python.ops.{name}{ending} import {name}") for x in lines
    )
    assert "    from .python.ops.m_ops import m" in lines
