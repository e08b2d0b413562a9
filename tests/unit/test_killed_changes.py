"""A command that is killed while it changes a project loses nothing."""

import itertools
import os
import shutil
import signal
import sys
import traceback

import pytest

from tests.support import old_library
from tests.support.checkout import Folder
from tests.support.repository import ROOT
from tfop import cli
from tfop.base.changes import Changes, exclusive, undo_killed_change
from tfop.base.journal import FOLDER

STEPS = ("os.rename", "os.mkdir", "os.rmdir", "os.remove")
TOOL = ("--tool", "https://example.invalid/tfop.whl")


def is_killed(step, action, events=STEPS):
    """Runs the action in a child, which SIGKILL ends before that change to the file system."""
    if (child := os.fork()) == 0:
        count = itertools.count()

        def hook(event, _):
            if event in events and next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(hook)
            os._exit(action() or 0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def files_of(folder):
    return {path.relative_to(folder.path): content for path, content in folder.state().items()}


def fresh(path, files):
    shutil.rmtree(path, ignore_errors=True)
    return old_library.write(Folder(path), files)


FILES = {"op.cc": "old", "gone.txt": "gone", "same.txt": "same", "tests/a.py": "a"}


def change(root):
    with exclusive(root):
        changes = Changes(root)
        changes.write("op.cc", b"new")
        changes.remove("gone.txt")
        changes.move("tests", "kept/tests")
        changes.write("tests/b.py", b"b")
        changes.move("same.txt", "kept/same.txt")
        changes.write("same.txt", b"same")
        changes.apply()


def test_any_kill_leaves_all_or_nothing_even_if_the_undoing_is_killed(tmp_path):
    before = files_of(folder := fresh(tmp_path / "project", FILES))
    change(folder.path)
    after, outcomes = files_of(folder), []
    for step in itertools.count():
        fresh(folder.path, FILES)
        if not is_killed(step, lambda: change(folder.path)):
            break
        is_killed(step // 2, lambda: undo_killed_change(folder.path))
        undo_killed_change(folder / "tests")
        outcomes.append([before, after].index(files_of(folder)))
    assert outcomes.count(0) > 8 and 1 in outcomes


def test_edits_since_the_kill_stay_and_so_does_the_earlier_file(tmp_path, capsys):
    folder = fresh(tmp_path / "project", FILES)
    assert is_killed(0, lambda: change(folder.path), ["os.remove"])
    folder.write("op.cc", "edited since")
    folder.write("gone.txt", "gone")  # As `git checkout` would restore it.
    folder = Folder(folder.path.rename(tmp_path / "moved"))
    undo_killed_change(folder.path)
    found = {str(name): text.decode() for name, text in files_of(folder).items() if text}
    assert found == FILES | {"op.cc": "edited since", "op.cc.earlier-1": "old"}
    assert "op.cc.earlier-1" in capsys.readouterr().err


def _clone():
    names = ("pyproject.toml", "BUILD", "Makefile", "LICENSE", "tf/tfop.sh", "tool/hatch_build.py")
    return {name: (ROOT / name).read_text() for name in (*names, ".gitignore")}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (["port", ".", "--write", "--no-check"], lambda: old_library.WITH_SETUP_PY),
        (["create", "."], lambda: {"pyproject.toml": "[project]\nname = 'a'\n", ".gitignore": "x"}),
        (["init", "acme"], _clone),
    ],
    ids=["port", "create", "init"],
)
def test_second_run_gives_what_a_whole_run_does(tmp_path, monkeypatch, command, files):
    monkeypatch.setattr(cli, "_is_the_projects_tool", lambda _: True)

    def run():
        os.chdir(tmp_path / "acme")
        sys.argv = ["tfop", *command, *TOOL]
        return cli.main()

    folder = fresh(tmp_path / "acme", files())
    assert not is_killed(-1, run)
    whole = files_of(folder)
    for step in (1, 4, 15):
        fresh(folder.path, files())
        assert is_killed(step, run, ["os.rename"]) and (folder / FOLDER).exists()
        assert not is_killed(-1, run)
        assert files_of(folder) == whole
