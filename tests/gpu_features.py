"""Portable ops on a GPU, real or simulated. It needs the package on_gpu, and only TensorFlow.

None of TensorFlow's own kernels runs on the GPU here.
"""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import tensorflow as tf
from on_gpu import ops

RANDOM = np.random.default_rng(0)
FLOATS = (np.float16, tf.bfloat16.as_numpy_dtype, np.float32, np.float64)
X = RANDOM.normal(size=(5, 70)).astype(np.float32)
NUMBERS = RANDOM.integers(-99, 99, 3001, np.int32)


def on(device, function, *arguments):
    with tf.device(device):
        results = tf.nest.flatten(function(*arguments))
    return [each.numpy() for each in results]


class Eager(tf.test.TestCase):
    @staticmethod
    def compiled(function):
        return function

    def on_gpu(self, function, *arguments):
        return on("GPU:0", self.compiled(function), *arguments)

    def assert_agrees(self, function, *arguments):
        results = self.on_gpu(function, *arguments), on("CPU", function, *arguments)
        for got, wanted in zip(*results, strict=True):
            self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
            np.testing.assert_array_equal(got.astype(float), wanted.astype(float))

    def assert_fails(self, message, function, *arguments):
        with self.assertRaisesRegex(tf.errors.OpError, message):
            self.on_gpu(function, *arguments)

    def test_gpu_kernel_runs_for_its_dtypes_alone(self):
        for dtype, kernel in [(np.float32, 2), (np.int32, 2), (np.float64, 1)]:
            (found,) = self.on_gpu(ops.which_device, np.zeros(5, dtype))
            self.assertEqual(found.tolist(), [kernel] * 5, dtype)

    def blend(self, dtype, *shapes):
        x, y, is_x = (RANDOM.normal(size=shape) for shape in shapes)
        arguments = x.astype(dtype), y.astype(dtype), np.asarray(is_x > 0), np.array(0.5, "f")
        self.assert_agrees(lambda *inputs: ops.blend(*inputs, offset=3.0), *arguments)

    def test_transform(self):
        for dtype in FLOATS:
            for size in (0, 3, 8, 4099):
                self.blend(dtype, size, size, size)

    def test_transform_broadcasts(self):
        self.blend(np.float32, (4, 1, 5), (3, 1), ())
        self.blend(np.float64, (2, 3, 4, 5), (2, 1, 1, 5), (3, 4, 1))
        self.blend(np.float32, (0, 3), (3,), (1, 1))

    def test_list_with_shuffles_shared_memory_and_atomics(self):
        self.assert_agrees(lambda *parts: ops.total(parts), NUMBERS, NUMBERS[:0], NUMBERS[:33])

    def test_chevrons_and_dynamic_shared_memory(self):
        self.assert_agrees(ops.mirror, X)

    def test_input_that_decides_a_shape(self):
        self.assert_agrees(lambda x: ops.widen(x, [2, 5, 70]), X)

    def test_op_with_no_gpu_kernel_between_two_that_have_one(self):
        def chain(x):
            difference, count = ops.differences(ops.mirror(x), x)
            return ops.mirror(difference), count

        self.assert_agrees(chain, abs(X))
        self.assert_agrees(ops.differences, X[:0], X[:0])
        self.assert_fails("x is negative", ops.differences, X, X)

    def test_warp_functions_and_atomics(self):
        me = np.arange(64)
        expected = [
            me // 8 * 8 + 3,
            np.where(me % 16 < 3, me, me - 3),
            np.where(me % 32 > 26, me, me + 5),
            me ^ 6,
            me // 32 * 32 + 2 - me % 2,
            me < 32,
            np.full(64, 22),
            np.full(64, 10763),
        ]
        np.testing.assert_array_equal(self.on_gpu(ops.warp_functions)[0], expected)

    def test_bad_launch_is_an_error(self):
        message = r"bad launch size.*\(2048, 1, 1\)"
        self.assert_fails(message, lambda x: ops.faulty(x, "checked_large_block"), X)

    def test_sound_uses_of_streams_pass(self):
        for use in ("", "wait", "other_stream_with_events"):
            self.assert_agrees(lambda x, use=use: ops.faulty(ops.mirror(x), use), X)


class InFunction(Eager):
    @staticmethod
    def compiled(function):
        return tf.function(lambda *arguments: function(*arguments), autograph=False)


class UnderXla(Eager):
    @staticmethod
    def compiled(function):
        return tf.function(lambda *x: function(*x), autograph=False, jit_compile=True)

    def assert_fails(self, message, function, *arguments):
        if tf.__version__ < "2.23":
            return super().assert_fails(message, function, *arguments)
        # It drops the errors of programs on a GPU, so the op prints its own.
        with self.captureWritesToStream(sys.stderr) as printed, suppress(tf.errors.OpError):
            self.on_gpu(function, *arguments)
        self.assertRegex(printed.contents(), message)


class WithoutXla(unittest.TestCase):
    def test_tensorflow_chooses_the_gpu(self):
        self.assertIn("GPU:0", ops.which_device([0.0]).device)

    def test_output_whose_size_the_gpu_finds(self):
        for x in (X, X[:0], -abs(X)):
            np.testing.assert_array_equal(on("GPU:0", ops.positive, x)[0], x[x > 0])

    def test_calls_from_several_threads(self):
        def total(number):
            return on("GPU:0", ops.total, [NUMBERS[:number]])[0] - NUMBERS[:number].sum()

        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(set(threads.map(total, range(100))), {6})


if __name__ == "__main__":
    unittest.main()
