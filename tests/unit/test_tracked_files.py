"""An sdist and a container's context hold only what git tracks."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.checkout import DATA, Folder
from tests.support.existing import add_made_up_op, join_by_hand, sdist_names, write_project
from tfop.base.errors import UserError
from tfop.environments.wrapped_backend import Installer
from tfop.project import Project
from tfop.project.sources import publishable_files
from tfop.release.context import lay_out
from tfop.wheel.pack_sdist import build_sdist

GIT = ("git", "-c", "user.name=test", "-c", "user.email=test")
PRIVATE = ("acme/notes.py", "acme/keys/key.py", "my_op/cc/key.pem", "my_op/cc/draft.cc")


def published(folder):
    return set(map(str, publishable_files(folder.path)))


def folder_with(path, *names):
    folder = Folder(path)
    for name in names:
        folder.write(name, "")
    return folder


@pytest.mark.parametrize("backend", ["hatchling", "setuptools"])
def test_sdist_of_a_joined_project(tmp_path, backend, capsys):
    def pack():
        return build_sdist(Project(project.path), tmp_path, Installer(sys.executable))

    project = Folder(tmp_path / "acme")
    write_project(project, backend, "flat")
    join_by_hand(project)
    add_made_up_op(project)
    with pytest.raises(UserError, match=r"does not track BUILD, tf/tfop.sh. `git add`"):
        pack()
    project.write("acme/keys/.gitignore", "key.py\n")
    project.write("my_op/cc/.gitignore", "*.pem\n")
    if backend == "hatchling":
        shutil.copy(DATA / "backend_that_writes.py", project / "own.py")
        project.replace("pyproject.toml", '"hatchling.build"', '"own"\nbackend-path = ["."]')
    project.commit()
    for name in (*PRIVATE, "acme/_version.py"):
        project.write(name, "private")
    names = sdist_names(pack())
    assert "acme/notes.py" in capsys.readouterr().out
    assert not names.intersection(PRIVATE)
    assert {"PKG-INFO", "acme/cli.py", "my_op/cc/op.cc", "tf/tfop.sh"} <= names
    assert ("acme/_version.py" in names) == (backend == "hatchling")


def test_git_that_fails_or_is_missing_stops_the_packing(tmp_path, monkeypatch):
    project = folder_with(tmp_path, "pyproject.toml")
    project.commit()
    project.write(".git/index", "damaged")
    with pytest.raises(UserError, match=r"(?s)git fails.*index"):
        published(project)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="git is not installed"):
        published(project)


def test_project_that_is_new_in_a_repository_is_refused(tmp_path):
    folder_with(tmp_path, "README").commit()
    project = folder_with(tmp_path / "ops", "pyproject.toml", "key.pem")
    with pytest.raises(UserError, match=r"does not track pyproject\.toml"):
        published(project)
    project.succeed("git", "add", "pyproject.toml")
    assert published(project) == {"pyproject.toml"}


def test_submodules_links_and_forced_files(tmp_path):
    folder_with(tmp_path / "system", "foo.h")
    folder_with(tmp_path / "ops/vendored", "lib.c").commit()
    project = folder_with(tmp_path / "ops", "pyproject.toml", "real/a.h", "forced.bin", "deleted")
    project.write(".gitignore", "*.bin\n")
    for link, target in [("alias", "real"), ("include", "../system"), ("real/up", "..")]:
        (project / link).symlink_to(target)
    project.commit()
    project.succeed("git", "add", "--force", "forced.bin")
    (project / "deleted").unlink()
    folder_with(project.path, "vendored/key.pem", "real/key.pem")
    assert published(project) == {
        *(".gitignore", "pyproject.toml", "forced.bin"),
        *("real/a.h", "alias/a.h", "include/foo.h", "vendored/lib.c"),
    }


def test_with_no_repository_each_gitignore_counts_as_it_would_in_one(tmp_path):
    names = ("pyproject.toml", "a/key", "a/b/key", "key", "a/kept.log", "x.log", "a/out/x", "out/x")
    project = folder_with(tmp_path, *names)
    project.write(".gitignore", "*.log\n")
    project.write("a/.gitignore", "key\n!kept.log\n/out/\n")
    without_git = published(project)
    project.commit()
    assert without_git == published(project) and "a/b/key" not in without_git


def test_context_has_the_tags_but_nothing_private_of_git(tmp_path):
    project = folder_with(tmp_path / "acme", "a.py")
    project.write("pyproject.toml", '[tool.tfop]\nbuild-backend = "hatchling.build"\n')
    project.append("pyproject.toml", '[build-system]\nrequires = ["tfop @ https://a.invalid/t"]\n')
    project.commit()
    project.succeed(*GIT, "tag", "--message=One", "v1")
    project.succeed("git", "checkout", "--quiet", "--detach")
    project.succeed("git", "remote", "add", "origin", "https://private@example.invalid/acme")
    project.write("a.py", "private")
    stashed = project.succeed("git", "hash-object", "a.py").strip()
    project.succeed(*GIT, "stash")
    project.write("key.pem", "private")
    lay_out(Project(project.path), tmp_path / "context")
    copy = Folder(tmp_path / "context/project")
    assert copy.succeed("git", "describe", "--dirty") == "v1\n"
    assert not any(b"private" in (content or b"") for content in copy.state().values())
    copy.fail("git", "cat-file", "-e", stashed)
    assert publishable_files(copy.path) == {Path("a.py"), Path("pyproject.toml")}
