"""The example ops on the simulated GPU. test_simulated_gpu.py runs this where they are built."""

import numpy as np
import pytest
import tensorflow as tf
from segmentation_ops import max_unpool

from tests.ops.cases.example_cases import EXAMPLES
from tfop.testing import check_op

NAMES = ["time_two", "pool", "unpool"]


def unpool_on(device, position):
    argmax = np.full((2, 5, 6, 70), 4, np.float32)
    argmax[1, 0, 3, 69] = position
    with tf.device(device):
        return max_unpool(argmax, argmax, 3, 1).numpy()


@pytest.mark.parametrize(
    "position, message",
    [
        (0, "into the padding"),
        *((bad, "positions are 0 to 8") for bad in (9, -0.5, np.nan, np.inf)),
    ],
)
def test_bad_position_gives_the_error_of_the_cpu(position, message):
    reasons = set()
    for device in ("CPU", "GPU"):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message) as raised:
            unpool_on(device, position)
        node, _, reason = raised.value.message.partition("argmax")
        assert device in node
        reasons.add(reason)
    assert len(reasons) == 1


def test_fractional_position_gives_the_result_of_the_cpu():
    np.testing.assert_array_equal(unpool_on("GPU", 8.5), unpool_on("CPU", 8.5))


@pytest.mark.parametrize("name", NAMES)
def test_last_sample_passes_the_check_gpu(name):
    op, samples, reference = EXAMPLES[name]
    report = check_op(op, samples[-1:], reference, checks=[], require=["gpu"])
    assert "The GPU is simulated" in str(report)


@pytest.mark.parametrize("name", NAMES)
def test_all_samples_pass_all_checks(name):
    assert "The GPU is simulated" in str(check_op(*EXAMPLES[name], require=["gpu"]))
