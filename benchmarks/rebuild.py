"""Editing a kernel and rebuilding, against the commands in TensorFlow's op guide.

It edits a copy of the checkout.
"""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.build.cuda import Cuda
from tfop.environments.cuda import provide as provide_cuda
from tfop.project.settings import Settings
from tfop.project.sources import copy_sources
from tfop.testing.timing import compare

KERNEL = "tensorflow_zero_out/cc/kernels/zero_out_kernels.cc"
SOURCES = (KERNEL, "tensorflow_zero_out/cc/ops/zero_out_ops.cc")
PORTABLE = "benchmarks/portable_time_two/cc/portable_time_two"
PORTABLE_LABEL = "//benchmarks/portable_time_two:portable_time_two_py"
ARCHITECTURE = "sm_80"


class Case(NamedTuple):
    source: str  # The file to edit.
    build: list[str]  # Bazel's arguments.
    peer_name: str
    peer: list[str]
    target: float


def cpu_cases() -> list[Case]:
    flags = [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
    guide = ["g++", "-shared", *SOURCES, "-o", "zero_out.so", "-fPIC", *flags, "-O2"]
    return [
        Case(KERNEL, ["//tensorflow_zero_out:zero_out_py"], "g++", guide, target=0.15),
        Case(f"{PORTABLE}.cc", [PORTABLE_LABEL], "g++", guide, target=0.04),
    ]


def cuda_case(probed: Path) -> Case:
    toolkit = os.environ.get("CUDA_TOOLKIT_PATH", "")
    settings = Settings(
        sys.executable, cuda=True, cuda_toolkit=toolkit, compute_capabilities=ARCHITECTURE
    )
    cuda = Cuda.of_toolkit(PROJECT.sdk, provide_cuda(PROJECT, settings, probed), probed)
    flags = ["-O2", "-DNDEBUG", "-w", f"-I{cuda.root}", *tf.sysconfig.get_compile_flags()]
    peer = cuda.command(["g++"], flags, [], "benchmarks/helper_time_two.cu.cc", Path("peer.o"))
    options = [f"--repo_env={name}={value}" for name, value in settings.variables().items()]
    return Case(
        source=f"{PORTABLE}.cu.cc",
        build=["--config=cuda", *options, PORTABLE_LABEL],
        peer_name="nvcc",
        peer=peer,
        target=0.15,
    )


def measure(checkout: Path, bazel: list[str], case: Case) -> None:
    edits = itertools.count()

    def edit_and_rebuild() -> None:
        # The linker keeps a constructor, so the library changes, and each later step runs too.
        name = f"Edit{next(edits)}"
        with (checkout / case.source).open("a") as kernel:
            kernel.write(
                f"[[gnu::constructor]] void {name}() {{ volatile int x = 0; x = x + 1; }}\n"
            )
        run([*bazel, "build", *case.build], "Bazel failed:", cwd=checkout, quiet=True)

    def peer() -> None:
        run(case.peer, f"{case.peer_name} failed:", cwd=checkout, quiet=True)

    print(f"\nRebuilding after an edit to {case.source} (target: at most {case.target})")
    edit_and_rebuild()  # The first build, which also compiles what no edit touches.
    result = compare(edit_and_rebuild, peer, rounds=5)
    verdict = result.verdict(case.target, digits=3)
    print(f"Bazel {result.ours:.2f} s, {case.peer_name} {result.peer:.1f} s, ratio {verdict}")


def main(only_cuda: bool = False) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "checkout")
        copy_sources(PROJECT.root, checkout)
        variables = {"PYTHON_BIN_PATH": sys.executable, "TF_NEED_CUDA": "0"}
        run([checkout / "configure.sh"], "", env=variables, quiet=True)
        bazel = ["bazel", f"--output_base={scratch}/output"]
        try:
            for case in [cuda_case(Path(scratch, "cuda"))] if only_cuda else cpu_cases():
                measure(checkout, bazel, case)
        finally:
            run([*bazel, "clean", "--expunge"], "", cwd=checkout, quiet=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
