"""The installed tool, and the projects that it makes."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

from tests.support.built import once
from tests.support.checkout import Folder
from tests.support.commands import environment, succeed
from tests.support.repository import ROOT

UV = (sys.executable, "-m", "uv", "--quiet")
FIRST_RELEASE, LAST_RELEASE = "fd5a90a", "ed92021"
SQUARE = """
import importlib, sys
for name in sys.argv[1:]:
    package, _, function = name.rpartition(".")
    print(name, getattr(importlib.import_module(package), function)([3.0]).numpy())
"""


def assert_square(*names, cwd, python=sys.executable, **variables):
    output = succeed(python, "-c", SQUARE, *names, cwd=cwd, **variables)
    assert output.endswith("".join(f"{name} [9.]\n" for name in names)), output


class Tool:
    """Installed from its wheel, which is built from its sdist, where there is no TensorFlow."""

    def __init__(self):
        folder = once("tool", self._install)
        (self.wheel,), (self.sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
        self.pin = f"tfop @ {self.wheel.as_uri()}"
        self.environment, self.program = folder / "env", folder / "bin/tfop"

    @staticmethod
    def _install(folder):
        succeed(*UV, "build", ROOT / "tool", "--out-dir", folder)
        succeed(*UV, "venv", "--no-project", "--python", sys.executable, folder / "env")
        succeed(*UV, "pip", "install", "--python", folder / "env", *folder.glob("*.whl"))
        (folder / "bin").mkdir()
        (folder / "bin/tfop").symlink_to(folder / "env/bin/tfop")

    def folder(self, path):
        """One whose commands find `tfop`."""
        path.mkdir(parents=True, exist_ok=True)
        folder = Folder(path)
        folder.variables["PATH"] = f"{self.program.parent}:{environment()['PATH']}"
        return folder

    def lend_to(self, project):
        """In place of the first run of tf/tfop.sh."""
        (project / ".tfop").mkdir(exist_ok=True)
        if (project / ".tfop/tool").is_symlink():  # It is a copy of this repository.
            (project / ".tfop/tool").unlink()
        shutil.copytree(self.environment, project / ".tfop/tool", True, copy_function=os.link)
        project.write(".tfop/tool/pin", self.pin)

    def create(self, path, *options, with_tensorflow=True):
        project = self.folder(path)
        project.succeed("tfop", "create", ".", "--name", "acme", *options)
        self.lend_to(project)
        project.share_tools(with_venv=with_tensorflow)
        if not with_tensorflow:  # `new` is then quick.
            project.variables["PATH"] = f"{self.program.parent}:/usr/bin:/bin"
        return project


def unpack(commit, path):
    """Writes the files of a commit in `path`, and returns that."""
    done = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, f"This clone lacks commit {commit}. Run `git fetch --unshallow`."
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(path, filter="tar")
    return path
