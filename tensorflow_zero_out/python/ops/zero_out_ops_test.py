"""Tests of zero_out. They need only TensorFlow, so they also run against an installed wheel."""

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from tensorflow_zero_out import zero_out

DTYPES = [tf.half, tf.bfloat16, tf.float32, tf.float64, tf.int32, tf.int64]


def reference(x, index):
    expected = np.zeros_like(x)
    expected.flat[index] = x.flat[index]
    return expected


class ZeroOutTest(tf.test.TestCase, parameterized.TestCase):
    def test_keeps_the_first_element_by_default(self):
        result = zero_out([[1, 2], [3, 4]])
        self.assertEqual(result.dtype, tf.int32)
        self.assertAllEqual(result, [[1, 0], [0, 0]])

    @parameterized.product(dtype=DTYPES, shape=[(), (7,), (2, 3, 5), (1_500_001,)])
    def test_matches_numpy(self, dtype, shape):
        x = np.random.default_rng(0).integers(1, 100, shape).astype(dtype.as_numpy_dtype)
        for index in {0, x.size // 2, x.size - 1}:
            result = zero_out(x, index)
            self.assertEqual(result.dtype, dtype)
            self.assertAllEqual(result, reference(x, index))

    def test_keeps_the_dtype_of_a_numpy_array_in_a_graph(self):
        result = tf.function(lambda: zero_out(np.array([2**40, 1])))()
        self.assertAllEqual(result, [2**40, 0])

    def test_zeroes_nan_and_infinity(self):
        self.assertAllEqual(zero_out([1.5, np.nan, np.inf]), [1.5, 0, 0])

    @parameterized.parameters(0, 5, -1)
    def test_empty_input_gives_empty_output(self, index):
        self.assertEqual(zero_out(tf.zeros([2, 0]), index).shape, (2, 0))

    @parameterized.product(index=[-1, 4, 2**32, -(2**63)], in_graph=[False, True])
    def test_refuses_an_index_out_of_range(self, index, in_graph):
        function = tf.function(zero_out) if in_graph else zero_out
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, rf"\[0, 4\).*it is {index}"):
            function(tf.ones([2, 2]), index)

    def test_refuses_other_dtypes(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "bool"):
            zero_out([True])

    @parameterized.parameters(([None, 3],), (None,))
    def test_infers_the_shape(self, shape):
        traced = tf.function(zero_out).get_concrete_function(tf.TensorSpec(shape))
        self.assertEqual(traced.output_shapes, tf.TensorShape(shape))

    def test_leaves_a_shared_input_unchanged(self):
        @tf.function
        def both(x):
            y = x + 1
            return zero_out(zero_out(y, 1), 1), y

        zeroed, y = both(tf.constant([1, 2, 3]))
        self.assertAllEqual(zeroed, [0, 3, 0])
        self.assertAllEqual(y, [2, 3, 4])

    def test_has_gradients_of_higher_order(self):
        x = tf.constant([2.0, 3.0, 4.0])
        with tf.GradientTape() as third:
            third.watch(x)
            with tf.GradientTape() as second:
                second.watch(x)
                with tf.GradientTape() as first:
                    first.watch(x)
                    y = zero_out(x, 1) ** 3
                dy = first.gradient(y, x)
            d2y = second.gradient(dy, x)
        self.assertAllClose([dy, d2y, third.gradient(d2y, x)], [[0, 27, 0], [0, 18, 0], [0, 6, 0]])

    def test_takes_a_sparse_gradient(self):
        x = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
        with tf.GradientTape() as tape:
            y = tf.gather(zero_out(x, 2), [1])
        self.assertAllEqual(tape.gradient(y, x), [[0, 0], [1, 0]])


if __name__ == "__main__":
    tf.test.main()
