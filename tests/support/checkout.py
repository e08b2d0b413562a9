"""A project's folder, such as a copy of this repository, which a test may change."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import fail, succeed
from tests.support.repository import COMPILE_CACHE, DOWNLOADS, ROOT, installed_tool
from tfop.base.files import copy_files
from tfop.project.sources import source_files

DATA = Path(__file__).parents[1] / "data"
RELEASE = ("make", "--assume-old=setup", "release")
OP_TESTS = (
    "//tensorflow_zero_out:zero_out_ops_py_test",
    "//tensorflow_time_two:time_two_ops_py_test",
)
OPTIONS = f"""
# These servers are too short-lived to repay Java's optimising compiler.
startup --host_jvm_args=-XX:TieredStopAtLevel=1
# A build that needs the network fails.
common --experimental_repository_disable_download
# A precompiled header repays only rebuilds.
build --define=precompiled_header=false
build --disk_cache="{COMPILE_CACHE}/bazel"
"""
SOURCES = source_files(ROOT)


class Folder:
    def __init__(self, path):
        self.path = path
        self.variables = {}

    def share_tools(self, *, with_venv=True):
        """Does what `make setup` would, by links to this repository's."""
        self.write("user.bazelrc", OPTIONS)
        (self / ".tfop").mkdir(exist_ok=True)
        if with_venv:
            DOWNLOADS.mkdir(parents=True, exist_ok=True)
            (self / ".tfop/downloads").symlink_to(DOWNLOADS)
            (self / ".venv").symlink_to(sys.prefix)

    def state(self):
        """Returns every folder and file, to show that nothing changed."""
        found = {}
        for folder, subfolders, files in os.walk(self.path):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            found[Path(folder)] = None
            found |= {Path(folder, name): Path(folder, name).read_bytes() for name in files}
        return found

    def commit(self):
        identity = ("-c", "user.name=test", "-c", "user.email=test")
        self.succeed("git", "init", "--quiet")
        self.succeed("git", "add", "--all")
        self.succeed("git", *identity, "commit", "--quiet", "--allow-empty", "-m", "Test")

    def tracked_lines(self, *, besides):
        names = self.succeed("git", "ls-files", "-z").split("\0")[:-1]
        counted = (name for name in names if not name.startswith(besides))
        return sum((self / name).read_bytes().count(b"\n") for name in counted)

    def __truediv__(self, name):
        return self.path / name

    def succeed(self, *command, **variables):
        return succeed(*command, cwd=self.path, **self.variables | variables)

    def fail(self, *command, **variables):
        return fail(*command, cwd=self.path, **self.variables | variables)

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text)

    def append(self, name, text):
        self.write(name, (self / name).read_text() + text)

    def replace(self, name, old, new):
        original = (self / name).read_text()
        assert old in original
        self.write(name, original.replace(old, new))
        return original

    def remove(self):
        succeed("chmod", "-R", "u+w", self.path)  # Bazel's outputs are read-only.
        shutil.rmtree(self.path)

    @contextmanager
    def edited(self, name, old, new):
        original = self.replace(name, old, new)
        try:
            yield
        finally:
            self.write(name, original)

    def add_op(self, name, source, arguments=""):
        """Adds the package `name`, whose attribute `ops` has the ops of a file in tests/data."""
        self.write(f"{name}/__init__.py", f"from .python.ops.{name}_ops import ops\n")
        self.write(
            f"{name}/python/ops/{name}_ops.py",
            f"from ._op_loader import load_ops\nops = load_ops({name!r})\n",
        )
        shutil.copy(DATA / source, self / name)
        self.write(
            f"{name}/BUILD",
            'load("//tf:defs.bzl", "custom_op")\n'
            f"custom_op(name = {name!r}, srcs = [{source!r}], {arguments})\n",
        )

    def add_portable_op(self, name, text, arguments=""):
        self.add_op(name, "portable_ops.cc", f"abi = 'portable', {arguments}")
        self.write(f"{name}/portable_ops.cc", text)

    def ship_only(self, *labels):
        text = (self / "BUILD").read_text()
        self.write("BUILD", re.sub(r"data = \[.*?\]", f"data = {list(labels)}", text, flags=re.S))

    def bazel_wheel(self, folder):
        self.succeed("bazel", "build", ":build_pip_pkg")
        self.succeed("bazel-bin/build_pip_pkg", folder)
        (wheel,) = (self / folder).glob("*.whl")
        return wheel

    def assert_checks_or_needs_a_gpu(self, package, program):
        self.succeed("bazel", "build", f"//{package}:{program}")
        result = subprocess.run(
            [self / "bazel-bin" / package / program], capture_output=True, text=True
        )
        expected = {0: "Results are right", 2: "needs an NVIDIA GPU"}
        assert expected[result.returncode] in result.stdout + result.stderr

    def bazel_python(self, target, code, *flags):
        """Runs Python code that can import a py_library."""
        self.write("snippet/snippet.py", code)
        self.write(
            "snippet/BUILD",
            f"py_binary(name = 'snippet', srcs = ['snippet.py'], deps = [{target!r}])",
        )
        return self.succeed("bazel", "run", *flags, "//snippet")


class Checkout(Folder):
    def __init__(self, path, *, with_venv=True):
        super().__init__(path)
        copy_files({name: ROOT / name for name in SOURCES}, path)
        self.share_tools(with_venv=with_venv)
        (self / ".tfop/tool").symlink_to(installed_tool())


@contextmanager
def bazel_checkout(path, **variables):
    """Yields a configured copy, then stops its Bazel and frees its outputs."""
    checkout = Checkout(path)
    checkout.succeed("./configure.sh", **variables)
    try:
        yield checkout
    finally:
        checkout.succeed("bazel", "clean", "--expunge")
