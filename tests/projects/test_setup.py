"""`make setup`, and the two commands on a fresh machine."""

import os
import re
import shutil
import sys

import pytest

from tests.support.checkout import Checkout
from tests.support.commands import path_without, script, succeed
from tfop.base.errors import UserError
from tfop.environments import bazel
from tfop.environments.workspace import set_up
from tfop.project import Project


@pytest.fixture
def provide(tmp_path, monkeypatch):
    """Returns the launcher, given the user's programs in tmp_path/user."""
    script(tmp_path / "conda/bin/bazel-real", "printf 'conda[%s]' \"$@\"")
    monkeypatch.setattr(bazel.conda, "install", lambda *_: tmp_path / "conda")
    monkeypatch.setattr(os, "get_exec_path", lambda env=None: [str(tmp_path / "user")])

    def provide():
        bazel.provide(Project(tmp_path), tmp_path / "venv/bazel")
        monkeypatch.undo()
        return tmp_path / "venv/bazel"

    return provide


@pytest.mark.parametrize("name", ["bazelisk", "bazel"])
def test_users_working_bazel_is_used(provide, tmp_path, name):
    script(tmp_path / "user" / name, "echo bazel 7.7.1 of the user")
    assert "of the user" in succeed(provide(), "build")


@pytest.mark.parametrize(
    ("answer", "reason"), [("echo offline; exit 1", "offline"), ("echo bazel 4.2.3", "4.2.3")]
)
def test_users_unusable_bazel_gives_way_to_condas(provide, tmp_path, capsys, answer, reason):
    script(tmp_path / "user/bazel", answer)
    assert "conda[build]conda[a b]" in succeed(provide(), "build", "a b")
    assert reason in capsys.readouterr().out


def test_users_own_venv_is_left_alone(tmp_path):
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/notes.txt").write_text("mine")
    with pytest.raises(UserError, match="was not made by `make setup`"):
        set_up(Project(tmp_path))
    (tmp_path / ".venv/pyvenv.cfg").write_text("mine")
    assert Project(tmp_path).venv == tmp_path / ".tfop/venv"
    assert sorted(os.listdir(tmp_path / ".venv")) == ["notes.txt", "pyvenv.cfg"]


def test_any_python_starts_the_tool_in_a_clone(checkout, tmp_path):
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    checkout.succeed(
        tmp_path / "bare/bin/python", "-m", "tfop", "new", "fine", PATH="/usr/bin:/bin"
    )
    assert (checkout / "fine/BUILD").is_file()


def test_python_that_cannot_hold_the_tool_is_named(checkout):
    (checkout / ".tfop/tool").unlink()
    assert "and /no/python is not that" in checkout.fail("make", "setup", "PYTHON=/no/python")


def test_advice_after_a_move_removes_all_that_holds_the_old_path(tmp_path):
    checkout = Checkout(tmp_path / "checkout", with_venv=False)
    stale = (".venv/made-by-tfop", ".tfop/bazel/output/file", ".tf_configure.bazelrc")
    for name in stale:
        checkout.write(name, "/the/old/place")
    (checkout / ".tfop/bazel/output").chmod(0o555)
    (advice,) = re.findall(r"cannot be moved. Run `(.*)`", checkout.fail("make", "setup"))
    checkout.succeed("sh", "-c", advice)
    assert not any((checkout / name).exists() for name in stale)


def test_scripts_keep_their_line_ends_in_a_clone_for_windows(checkout, tmp_path):
    checkout.commit()
    succeed("git", "clone", "--quiet", "-c", "core.autocrlf=true", checkout.path, tmp_path / "crlf")
    (tmp_path / "crlf/.tfop").symlink_to(checkout / ".tfop")
    assert "TF_NEED_CUDA" in succeed("./configure.sh", "--help", cwd=tmp_path / "crlf")
    assert "make setup" in succeed("make", "help", cwd=tmp_path / "crlf")


def test_setup_restores_the_modes_that_a_zip_lost(checkout):
    succeed("chmod", "-R", "a-x+X", checkout.path)
    assert not os.access(checkout / "configure.sh", os.X_OK)
    # The borrowed .venv stops it at the next step.
    assert "cannot be moved" in checkout.fail("make", "setup")
    assert "TF_NEED_CUDA" in checkout.succeed("./configure.sh", "--help")


@pytest.mark.long("install")
def test_demo_on_a_machine_with_no_tensorflow_or_bazel(tmp_path):
    checkout = Checkout(tmp_path / "checkout", with_venv=False)
    (checkout / ".tfop/tool").unlink()
    missing = ("bazel", "bazelisk", "python", "python3")
    path = path_without(tmp_path / "bin", *missing)
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    variables = {"PATH": f"{tmp_path}/bare/bin:{path}"}
    checkout.succeed("git", "init", "--quiet")
    checkout.succeed("git", "add", ".")
    try:
        assert "from conda-forge" in checkout.succeed("./configure.sh", **variables)
        output = checkout.succeed("make", "demo", **variables)
        assert "zero_out([[1, 2], [3, 4]]) = [[1, 0], [0, 0]]" in output
        assert "Installing" not in output
        activate = "source .venv/bin/activate && bazel --version && python -c 'import tensorflow'"
        assert "bazel 7.7.1" in checkout.succeed("bash", "-c", activate, **variables)
        changes = ("git", "ls-files", "--others", "--modified", "--exclude-standard")
        assert not checkout.succeed(*changes)
    finally:
        checkout.succeed(".venv/bin/bazel", "clean", "--expunge")
    shutil.rmtree(checkout.path)
