"""check_op on the simulated GPU. test_simulated_gpu.py runs this where the ops are built."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from on_gpu import ops

from tfop.testing import CheckFailed, check_op

X = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)


@pytest.mark.parametrize(
    "fault, message",
    [
        ("default_stream", "work on the default stream"),
        ("overrun", "access out of bounds"),
        ("forgotten_copy", "missing synchronisation"),
        ("empty_grid", r"input shapes \[\[0, 5\]\][\s\S]*bad launch size"),
        ("writes_input", "after the call"),
        ("one_block", "among the blocks"),
        ("race", r"race in shared memory[\s\S]*faults.cu.cc:\d+[\s\S]*faults.cu.cc:\d+"),
    ],
)
def test_check_names_the_fault(fault, message):
    with pytest.raises(CheckFailed, match=message):
        check_op(partial(ops.faulty, fault=fault), [(X,)], checks=["gpu"])


def test_backward_kernel_that_is_wrong_for_larger_inputs_fails():
    @tf.custom_gradient
    def twice(x):
        return ops.faulty(x, ""), partial(ops.faulty, fault="one_block")

    with pytest.raises(CheckFailed, match=r"of the gradient on GPU[\s\S]*among the blocks"):
        check_op(twice, [(X,)], checks=["gpu"])


def test_dtype_with_no_gpu_kernel_is_no_pass():
    report = check_op(ops.which_device, [(X.astype(np.float64),)], checks=["gpu"])
    assert "no GPU kernel for these dtypes" in str(report)


def test_tensorflows_ops_around_the_op_stay_on_the_cpu():
    check_op(lambda x: ops.positive(x * 2) + 1, [(X,)], checks=[], require=["gpu"])
