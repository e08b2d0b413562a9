"""Tests of add_custom. TensorFlow runs them on a GPU if there is one and the op has CUDA."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from tfop.testing import check_op
from triton_add import add_custom

DTYPES = [np.float16, np.float32, np.float64]
# Around the kernel's blocks, and large enough for several threads.
SHAPES = [(), (0, 3), (1,), (511,), (2, 1024), (2049,), (3, 100_001)]


def operands(shape, dtype):
    return tuple(np.random.default_rng(0).normal(size=(2, *shape)).astype(dtype))


class AddCustomTest(tf.test.TestCase, parameterized.TestCase):
    def test_passes_the_checker(self):
        report = check_op(add_custom, [operands((3, 5), dtype) for dtype in DTYPES], np.add)
        optional = ["state", "gpu", "xla", "claims", "jax", "lite", "torch"]
        self.assertContainsSubset(report.skipped, optional)

    @parameterized.product(dtype=DTYPES, shape=SHAPES)
    def test_matches_numpy(self, dtype, shape):
        x, y = operands(shape, dtype)
        self.assertAllEqual(add_custom(x, y), x + y)

    def test_takes_a_slice_that_starts_unaligned(self):
        rows = tf.unstack(tf.reshape(tf.range(3 * 2049.0), [3, 2049]))
        self.assertAllEqual(add_custom(rows[1], rows[2]), rows[1] + rows[2])

    @parameterized.parameters(([2, 3], [3, 2]), ([2, 3], [3]), ([], [1]), ([0, 2], [0, 3]))
    def test_refuses_unequal_shapes(self, first, second):
        x, y = tf.zeros(first), tf.zeros(second)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "needs equal shapes"):
            add_custom(x, y)
        with self.assertRaisesRegex(ValueError, "must be equal"):
            tf.function(add_custom).get_concrete_function(x, y)

    def test_infers_the_shape_from_both_inputs(self):
        specs = tf.TensorSpec([None, 3]), tf.TensorSpec([2, None])
        traced = tf.function(add_custom).get_concrete_function(*specs)
        self.assertEqual(traced.output_shapes, [2, 3])


if __name__ == "__main__":
    tf.test.main()
