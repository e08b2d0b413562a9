"""What the ops' own tests cannot see: machine code, memory and huge tensors."""

import platform
import re
import sys

import pytest

from tests.support.commands import succeed


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 instructions")
def test_time_two_is_vectorised(installed):
    library = installed / "tensorflow_time_two/python/ops/_time_two_ops.so"
    code = succeed("objdump", "--disassemble", "--no-show-raw-insn", library)
    for instruction in (r"vaddps\s+%ymm", r"vaddpd\s+%ymm", r"\taddps", r"\taddpd"):
        assert re.search(instruction, code), instruction


@pytest.mark.parametrize("op", ["zero_out", "time_two"])
def test_a_chain_reuses_one_buffer(installed, op):
    code = f"""
import tensorflow as tf
from tensorflow_{op} import {op} as op
x = tf.ones([1_000_000])
chain = tf.function(lambda x: op(op(op(x))))
tf.config.experimental.reset_memory_stats("CPU:0")
before = tf.config.experimental.get_memory_info("CPU:0")["current"]
chain(x)
print("buffers:", round((tf.config.experimental.get_memory_info("CPU:0")["peak"] - before) / 4e6))
"""
    variables = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "1"}
    assert "buffers: 1" in succeed(sys.executable, "-c", code, cwd=installed, **variables)


@pytest.mark.long("checker")
def test_tensor_of_over_2_to_the_31_elements(installed):
    code = """
import numpy, tensorflow as tf
from tensorflow_time_two import time_two
from tensorflow_zero_out import zero_out

def bits(tensor):
    return numpy.asarray(memoryview(tensor)).view(numpy.uint16)  # With no copy.

row = tf.cast(tf.range(1, 1026), tf.half)
x = tf.broadcast_to(row, [2**21, 1025])
doubled = bits(time_two(x))
assert (doubled.min(axis=0) == bits(2 * row)).all() and (doubled.max(axis=0) == bits(2 * row)).all()
del doubled
last = 2**21 * 1025 - 1
zeroed = bits(zero_out(x, last)).ravel()
print("kept:", numpy.count_nonzero(zeroed), zeroed[last:].view(numpy.half).tolist(), last > 2**31)
"""
    assert "kept: 1 [1025.0] True" in succeed(sys.executable, "-c", code, cwd=installed)
