"""The part of in_jax.py that runs where only JAX is."""

from __future__ import annotations

import ctypes
import runpy
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from portable_add.python.ops._jax_loader import load_jax_ops

Add = Callable[[Any, Any], Any]
HERE = Path(__file__).parent
TARGET = 1.1
SIZES = (4, 64_000, 1_000_000, 16_000_000)
# The package that holds it would import TensorFlow.
timing = runpy.run_path(str(HERE.parent / "tfop/testing/timing.py"))


def load_by_hand() -> Add:
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-std=c++17", "-O3", "-march=native", "-shared", "-fPIC", "-w", "-DNDEBUG"]
        source, library = HERE / "portable_add/cc/add_by_hand.cc", f"{scratch}/add.so"
        subprocess.run(
            ["c++", *flags, f"-I{jax.ffi.include_dir()}", source, "-o", library], check=True
        )
        jax.ffi.register_ffi_target("by_hand", jax.ffi.pycapsule(ctypes.CDLL(library).AddByHand))
    return lambda a, b: jax.ffi.ffi_call("by_hand", jax.ShapeDtypeStruct(a.shape, a.dtype))(a, b)


def compiled(add: Add, calls: int) -> Add:
    @jax.jit
    def function(a: Any, b: Any) -> Any:
        for _ in range(calls):
            a = add(a, b)
        return a

    return lambda a, b: function(a, b).block_until_ready()


def main() -> None:
    adds = load_jax_ops("portable_add").portable_add, load_by_hand()
    print(f"\nIn JAX {jax.__version__}, against a handler by hand (target: at most {TARGET})")
    for calls in (1, 10):
        for size in SIZES:
            a, b = map(jax.numpy.asarray, np.random.default_rng(0).random((2, size), np.float32))
            sides = [partial(compiled(add, calls), a, b) for add in adds]
            np.testing.assert_array_equal(*(side() for side in sides))
            rounds, repeats = timing["calibrate"](sides)
            result = timing["compare"](*sides, rounds=rounds, calls=repeats)
            times = "".join(f"{seconds * 1e6:>10.1f} us" for seconds in result[:2])
            print(f"{calls:>3} in a function{size:>12,}{times}  {result.verdict(TARGET)}")


if __name__ == "__main__":
    main()
