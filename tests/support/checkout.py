"""A copy of the checkout, which a test may change."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tfop.paths import DOWNLOADS

from tests.support.commands import fail, succeed
from tfop.project.sources import copy_checkout

DATA = Path(__file__).parents[1] / "data"
RELEASE = ("make", "--assume-old=setup", "release")
OP_TESTS = (
    "//tensorflow_zero_out:zero_out_ops_py_test",
    "//tensorflow_time_two:time_two_ops_py_test",
)
OPTIONS = """
# A build that needs the network fails.
common --experimental_repository_disable_download
# It repays only rebuilds. `make test` uses it in the checkout itself.
build --define=precompiled_header=false
"""


class Checkout:
    def __init__(self, path, *, with_venv=True):
        self.path = path
        copy_checkout(path)
        self.write("user.bazelrc", OPTIONS)
        (path / ".tfop").mkdir()
        if with_venv:
            DOWNLOADS.mkdir(parents=True, exist_ok=True)
            (path / ".tfop/downloads").symlink_to(DOWNLOADS)
            (path / ".venv").symlink_to(sys.prefix)

    def __truediv__(self, name):
        return self.path / name

    def succeed(self, *command, **variables):
        return succeed(*command, cwd=self.path, **variables)

    def fail(self, *command, **variables):
        return fail(*command, cwd=self.path, **variables)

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


@contextmanager
def bazel_checkout(path, **variables):
    """Yields a configured copy, then stops its Bazel and frees its outputs."""
    checkout = Checkout(path)
    checkout.succeed("./configure.sh", **variables)
    try:
        yield checkout
    finally:
        checkout.succeed("bazel", "clean", "--expunge")
