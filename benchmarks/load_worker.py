"""Loads one loop, by tfop or by Apache TVM FFI. As a program, it times that in a new process."""

from __future__ import annotations

import gc
import sys
import time

import numpy as np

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
X = np.zeros(8, np.float32)


def ours(number: int) -> None:
    import tfop

    assert tfop.load(source=OURS % number).shift(X).numpy()[-1] == number


def peer(number: int) -> None:
    import tvm_ffi.cpp

    y = np.empty_like(X)
    tvm_ffi.cpp.load_inline("shift", cpp_sources=PEERS % number, functions="shift").shift(X, y)
    assert y[-1] == number


def main(side: str, number: str) -> None:
    """Before the clock starts, each side's framework is started and its garbage is collected."""
    if side == "ours":
        import tensorflow as tf

        tf.add(X, X)
    else:
        import tvm_ffi  # noqa: F401
    gc.collect()
    start = time.perf_counter()
    {"ours": ours, "peer": peer}[side](int(number))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
