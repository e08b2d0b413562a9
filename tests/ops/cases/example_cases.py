"""Arguments for check_op, for the example ops that have a GPU kernel, and one that has none."""

import numpy as np
import segmentation_ops
import tensorflow as tf

from tensorflow_time_two import time_two

DTYPES = [tf.half, tf.bfloat16, tf.float32, tf.float64, tf.int32, tf.int64]
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.uniform(-50, 50, (3, 5))
IMAGES = RANDOM.normal(size=(2, 4, 6, 3))
ARGMAX = RANDOM.integers(0, 4, IMAGES.shape).astype(np.float32)
FILTER, BIAS = RANDOM.normal(size=(5, 2, 2, 3)), RANDOM.normal(size=5)


def pool(x):
    n, h, w, c = x.shape
    windows = x.reshape(n, h // 2, 2, w // 2, 2, c).transpose(0, 1, 3, 5, 2, 4)
    windows = windows.reshape(n, h // 2, w // 2, c, 4)
    return windows.max(-1), windows.argmax(-1).astype(np.float32)


def spread(blocks):
    """From [n, h, w, 2, 2, c] to [n, 2h, 2w, c]."""
    n, h, w, _, _, c = blocks.shape
    return blocks.transpose(0, 1, 3, 2, 4, 5).reshape(n, 2 * h, 2 * w, c)


def unpool(x, argmax):
    chosen = argmax[:, :, :, None, None] == np.arange(4).reshape(2, 2, 1)
    return spread(x[:, :, :, None, None] * chosen)


def convolve(x, filter, bias):
    return spread(np.einsum("nhwi,oyxi->nhwyxo", x, filter)) + bias


def floats(*arrays):
    return [tuple(array.astype(dtype) for array in arrays) for dtype in (np.float32, np.float64)]


EXAMPLES = {
    "time_two": (time_two, [(VALUES.astype(t.as_numpy_dtype),) for t in DTYPES], lambda x: x + x),
    "pool": (segmentation_ops.max_pool_with_argmax, floats(IMAGES), pool),
    "unpool": (segmentation_ops.max_unpool, [(x, ARGMAX) for (x,) in floats(IMAGES)], unpool),
    "convolve": (segmentation_ops.conv2d_transpose_bias, floats(IMAGES, FILTER, BIAS), convolve),
}
