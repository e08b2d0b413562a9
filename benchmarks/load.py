"""From edited source text to a first result, against Apache TVM FFI's load_inline."""

from __future__ import annotations

import itertools
import os
import sys
import tempfile

import numpy as np
import tvm_ffi.cpp

import tfop
from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.base.process import run
from tfop.testing.timing import Comparison, compare

OURS = """
#include "portable/op.h"
struct Shift {
  static portable::Shape shape(const portable::Shape& x) { return x; }
  void compute(portable::Input<float> x, portable::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[i] + %d;
  }
};
PORTABLE_OP(portable::Op<Shift>("Shift").inputs("x").outputs("y"));
"""
PEERS = """
void shift(tvm::ffi::TensorView input, tvm::ffi::TensorView output) {
  const float* x = static_cast<const float*>(input.data_ptr());
  float* y = static_cast<float*>(output.data_ptr());
  for (int64_t i = 0; i < input.size(0); ++i) y[i] = x[i] + %d;
}
"""
# TensorFlow is imported and started, and its garbage collected, before the clock starts.
IN_A_NEW_PROCESS = """
import gc, sys, time, tensorflow as tf
x = tf.zeros([8]) + 0
gc.collect()
start = time.perf_counter()
import tfop
tfop.load(source=sys.argv[1]).shift(x).numpy()
print(time.perf_counter() - start)
"""
X = np.zeros(8, np.float32)
ROUNDS = 11


def ours(number: int) -> None:
    assert tfop.load(source=OURS % number).shift(X).numpy()[-1] == number


def peer(number: int) -> None:
    y = np.empty_like(X)
    tvm_ffi.cpp.load_inline("shift", cpp_sources=PEERS % number, functions="shift").shift(X, y)
    assert y[-1] == number


def in_a_new_process(number: int) -> float:
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, OURS % number]
    # As an installed tfop has, it gets its modules compiled.
    variables = {"PYTHONDONTWRITEBYTECODE": ""}
    return float(run(command, "", cwd=PROJECT.root, env=variables, quiet=True).split()[-1])


def show(title: str, result: Comparison, peer_name: str, target: float) -> None:
    times = f"{result.ours:.3f} s, {peer_name} {result.peer:.3f} s"
    print(f"{title}: {times}, ratio {result.verdict(target)}")


def main() -> None:
    edits = itertools.count(1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TFOP_CACHE=f"{scratch}/ours", TVM_FFI_CACHE_DIR=f"{scratch}/peer")
        import tensorflow  # noqa: F401

        cold = compare(lambda: ours(0), lambda: peer(0), rounds=1)
        print(f"\nWith an empty cache: {cold.ours:.1f} s, load_inline {cold.peer:.1f} s")
        edited = compare(lambda: ours(next(edits)), lambda: peer(next(edits)), rounds=ROUNDS)
        show("After an edit", edited, "load_inline", 0.25)
        same = compare(lambda: ours(0), lambda: ours(next(edits)), rounds=ROUNDS)
        show("Unchanged", same, "after an edit", 0.1)
        numbers = list(itertools.islice(edits, 5))
        first, again = zip(
            *([in_a_new_process(n), in_a_new_process(n)] for n in numbers), strict=True
        )
        show("Unchanged, in a new process", Comparison.of(again, first), "after an edit", 0.1)


if __name__ == "__main__":
    sys.exit(exit_status(main))
