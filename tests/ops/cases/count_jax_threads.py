"""Prints how many threads an op's loop starts in JAX, in a process that cannot import TensorFlow.

It is a program, as the library's threads stay once a loop has started them.
"""

import os
import sys

sys.modules["tensorflow"] = None

import jax  # noqa: E402
from features.python.ops._jax_loader import load_jax_ops  # noqa: E402

ops = load_jax_ops("features")
visit = jax.jit(ops.visit).lower().compile()
jax.block_until_ready(ops.count_inits())
before = set(os.listdir("/proc/self/task"))
assert visit().threads > 1
print("started:", len(set(os.listdir("/proc/self/task")) - before))
