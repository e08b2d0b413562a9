"""The example ops on the simulated GPU. test_simulated_gpu.py runs this where they are built."""

import numpy as np
import pytest
import tensorflow as tf
from on_gpu import ops
from rms_norm import rms_norm, rms_norm_grad
from segmentation_ops import max_pool_with_argmax, max_unpool

from tests.ops.cases.example_cases import EXAMPLES
from tfop.testing import check_op

NAMES = ["time_two", "pool", "unpool"]
RANDOM = np.random.default_rng(0)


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


def on_both(function, *arguments):
    for device in ("GPU", "CPU"):
        with tf.device(device):
            yield [y.numpy() for y in tf.nest.flatten(function(*arguments))]


@pytest.mark.parametrize("window", [(2, 2, "SAME"), (3, 2, "SAME"), ((3, 2), (1, 3), "VALID")])
@pytest.mark.parametrize("channels", [3, 8])
def test_pooling_gives_the_result_of_the_cpu(window, channels):
    x = RANDOM.integers(0, 9, (2, 7, 5, channels)).astype(np.float32)
    got, wanted = on_both(max_pool_with_argmax, np.where(x == 8, np.nan, x), *window)
    np.testing.assert_array_equal(got, wanted)
    np.testing.assert_array_equal(*on_both(max_unpool, *wanted, *window, (7, 5)))


# The last is too wide for shared memory, and the one before has more rows than blocks.
@pytest.mark.parametrize("shape", [(0, 8), (3, 19), (2, 2, 1000), (300, 8), (2, 10248)])
@pytest.mark.parametrize("dtype", [tf.float32, tf.float16, tf.bfloat16])
def test_rms_norm_gives_the_result_of_the_cpu(shape, dtype):
    sizes = shape, shape, shape[-1]
    d_y, x, weight = (RANDOM.normal(size=each).astype(dtype.as_numpy_dtype) for each in sizes)
    got, wanted = on_both(lambda: [rms_norm(x, weight), rms_norm_grad(d_y, x, weight)])
    share = 1e-4 if dtype == tf.float32 else 1e-2
    for each, expected in zip(got, wanted, strict=True):
        np.testing.assert_allclose(each.astype(float), expected.astype(float), share, share)


@pytest.mark.parametrize(
    "op, sample",
    [
        (rms_norm, [RANDOM.normal(size=each).astype(np.float16) for each in [(3, 40), 40]]),
        (ops.cub_sort, [RANDOM.integers(-9, 9, 20, np.int32)]),
    ],
    ids=["rms_norm", "sort"],
)
def test_op_with_cub_passes_the_check_gpu(op, sample):
    assert "The GPU is simulated" in str(check_op(op, [tuple(sample)], checks=[], require=["gpu"]))


@pytest.mark.parametrize("name", NAMES)
def test_last_sample_passes_the_check_gpu(name):
    op, samples, reference = EXAMPLES[name]
    report = check_op(op, samples[-1:], reference, checks=[], require=["gpu"])
    assert "The GPU is simulated" in str(report)


@pytest.mark.parametrize("name", NAMES)
def test_all_samples_pass_all_checks(name):
    assert "The GPU is simulated" in str(check_op(*EXAMPLES[name], require=["gpu"]))
