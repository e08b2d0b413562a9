"""The check `torch`, where both TensorFlow and PyTorch are installed."""

import sys

import declared
import features
import lists
import numpy as np
import pytest
import tensorflow as tf
from faulty_portable import ops as faulty
from rms_norm import rms_norm
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

from tfop.testing import check_op

X = np.float32([[0.5, -1.5, 2.0], [3.0, -0.25, 1.0]])
WAVES = (X + 1j * X[::-1]).astype(np.complex64)
IMAGES = np.random.default_rng(0).normal(size=(2, 4, 6, 3))
SOUND = {
    "rms_norm": (rms_norm, [(X, X[0]), (tf.cast(X, tf.bfloat16), tf.cast(X[0], tf.bfloat16))]),
    "optional": (declared.affine, [(X, X[0]), (X, X[0], X[1])]),
    "complex": (declared.product, [(WAVES, WAVES[0], 0.5)]),
    "sizes and lists": (lambda x: lists.ops.cut(x, [1, 1], 2), [(X,)]),
    "dtype": (lambda x: features.ops.convert(x, target=tf.half), [(X,)]),
    "no input": (lambda: lists.ops.echo(True, [3, 2**40], 1 - 1e-7, "é"), [()]),
    "pool": (max_pool_with_argmax, [(IMAGES,)]),
    "unpool": (max_unpool, [max_pool_with_argmax(IMAGES)]),
    "convolve": (conv2d_transpose_bias, [(IMAGES, IMAGES, IMAGES[0, 0, 0, :2])]),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_op_passes(name):
    op, samples = SOUND[name]
    check_op(op, samples, checks=[], require=["torch"], isolate=name == "rms_norm")
    assert "torch" not in sys.modules


def test_strings_are_a_skip():
    report = check_op(features.ops.tally, [(np.array(["b", "a"]), X[0, :2])], checks=["torch"])
    assert "keys holds strings" in report["torch"].detail and report.skipped == ["torch"]


@pytest.mark.parametrize(
    ("op", "message"),
    [
        (lambda x: faulty.uses_gain(x), "0.5 from UsesGain in PyTorch, but 1.5 in TensorFlow"),
        (faulty.no_gradient_in_jax, "under PyTorch's autograd.* has no gradient for PyTorch"),
        (faulty.wrong_gradient_in_torch, "gradient .* under PyTorch's autograd, but"),
    ],
)
def test_fault_is_caught(op, message):
    faulty.sets_gain([3.0])  # Only the library for TensorFlow learns of this.
    with pytest.raises(AssertionError, match=message):
        check_op(op, [(X,)], checks=["torch"], isolate=False)
