"""What the ops' own tests cannot see: machine code, memory and huge tensors."""

import platform
import re

import pytest

from tests.support.commands import succeed
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import CASES


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 instructions")
def test_time_two_is_vectorised(installed):
    library = installed / "tensorflow_time_two/python/ops/_time_two_ops.so"
    code = succeed("objdump", "--disassemble", "--no-show-raw-insn", library)
    for instruction in (r"vaddps\s+%ymm", r"vaddpd\s+%ymm", r"\taddps", r"\taddpd"):
        assert re.search(instruction, code), instruction


def test_a_chain_reuses_one_buffer(installed):
    variables = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "1"}
    assert_tests_pass(CASES / "buffer_reuse.py", site=installed, **variables)


@pytest.mark.long("checker")
def test_tensor_of_over_2_to_the_31_elements(installed):
    assert_tests_pass(CASES / "huge_tensor.py", site=installed)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64 instructions")
def test_plain_loops_over_16_bit_floats_are_vectorised(site):
    library = site / "rms_norm/python/ops/_rms_norm_ops.so"
    code = succeed("objdump", "--disassemble", "--no-show-raw-insn", library)
    # A wheel's library has no names. Only its loops both narrow a vector and multiply one.
    pieces = re.split(r"\tret\b", code)
    loops = [
        x for x in pieces if re.search(r"vpackusdw\s+%ymm", x) and re.search(r"vmulps.*%ymm", x)
    ]
    assert len(loops) >= 4, "There is one for each type, forward and backward."
