"""Editing a kernel and rebuilding, against the g++ command in TensorFlow's op guide.

It edits a copy of the checkout.
"""

from __future__ import annotations

import itertools
import sys
import tempfile
from pathlib import Path

import tensorflow as tf

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.project.sources import copy_sources
from tfop.testing.timing import compare

KERNEL = "tensorflow_zero_out/cc/kernels/zero_out_kernels.cc"
SOURCES = (KERNEL, "tensorflow_zero_out/cc/ops/zero_out_ops.cc")
# The file to edit, what to build, and the target for the ratio.
CASES = [
    (KERNEL, "//tensorflow_zero_out:zero_out_py", 0.15),
    (
        "benchmarks/portable_time_two/cc/portable_time_two.cc",
        "//benchmarks/portable_time_two:portable_time_two_py",
        0.04,
    ),
]


def measure(checkout: Path, bazel: list[str], source: str, label: str, target: float) -> None:
    edits = itertools.count()

    def edit_and_rebuild() -> None:
        # The linker keeps a constructor, so the library changes, and each later step runs too.
        number = next(edits)
        with (checkout / source).open("a") as kernel:
            kernel.write(
                f"[[gnu::constructor]] void Edit{number}() {{ volatile int x = 0; x = x + 1; }}\n"
            )
        build = [*bazel, "build", label]
        run(build, "Bazel failed:", cwd=checkout, quiet=True)

    def guide_command() -> None:
        flags = [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
        command = ["g++", "-shared", *SOURCES, "-o", "zero_out.so", "-fPIC", *flags, "-O2"]
        run(command, "g++ failed:", cwd=checkout, quiet=True)

    print(f"\nRebuilding after an edit to {source} (target: at most {target})")
    edit_and_rebuild()  # The first build, which also compiles what no edit touches.
    result = compare(edit_and_rebuild, guide_command, rounds=5)
    verdict = result.verdict(target, digits=3)
    print(f"Bazel {result.ours:.2f} s, g++ {result.peer:.1f} s, ratio {verdict}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "checkout")
        copy_sources(PROJECT.root, checkout)
        variables = {"PYTHON_BIN_PATH": sys.executable, "TF_NEED_CUDA": "0"}
        run([checkout / "configure.sh"], "", env=variables, quiet=True)
        bazel = ["bazel", f"--output_base={scratch}/output"]
        try:
            for case in CASES:
                measure(checkout, bazel, *case)
        finally:
            run([*bazel, "clean", "--expunge"], "", cwd=checkout, quiet=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
