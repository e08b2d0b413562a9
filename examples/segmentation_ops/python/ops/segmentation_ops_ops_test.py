"""Fixed cases. They need only TensorFlow, so they also run against an installed wheel."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import tensorflow as tf
from absl.testing import parameterized

from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

IMAGE = np.float32([[1, 5, 2, 0], [3, 4, 8, 8], [9, 0, 1, 1]]).reshape(1, 3, 4, 1)
WINDOWS = [(2, 2, "SAME"), (3, 2, "SAME"), ((3, 2), (1, 3), "VALID")]


def random(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def encode_and_decode(x):
    pooled, argmax = max_pool_with_argmax(x)
    return conv2d_transpose_bias(max_unpool(pooled, argmax), random(5, 3, 3, 4), random(5))


class ValuesTest(tf.test.TestCase):
    def test_pools_and_unpools(self):
        pooled, argmax = max_pool_with_argmax(IMAGE)
        self.assertAllEqual(pooled[0, ..., 0], [[5, 8], [9, 1]])
        self.assertAllEqual(argmax[0, ..., 0], [[1, 2], [0, 0]])
        restored = max_unpool(pooled, argmax + 0.1, output_size=(3, 4))
        self.assertAllEqual(restored[0, ..., 0], [[0, 5, 0, 0], [0, 0, 8, 0], [9, 0, 1, 0]])

    def test_nan_wins_and_minus_infinity_is_no_padding(self):
        x = np.float32([1, np.nan, 2, np.nan, -np.inf]).reshape(1, 1, 5, 1)
        pooled, argmax = max_pool_with_argmax(x, (1, 4))
        self.assertAllEqual(tf.squeeze(pooled), [np.nan, np.nan])
        self.assertAllEqual(tf.squeeze(argmax), [2, 0])
        self.assertAllEqual(max_pool_with_argmax(x[:, :, 4:], 3)[1], [[[[4]]]])

    def test_infinity_reaches_only_its_own_window(self):
        x = np.float32([np.inf, 1]).reshape(1, 1, 2, 1)
        y = conv2d_transpose_bias(x, tf.ones([1, 1, 3, 1]), [1.0], (1, 2), "VALID")
        self.assertAllEqual(tf.squeeze(y), [np.inf, np.inf, np.inf, 2, 2])

    def test_empty_tensors(self):
        for shape in [(0, 4, 4, 4), (2, 0, 4, 4)]:
            self.assertEqual(
                encode_and_decode(tf.ones(shape)).shape, (shape[0], 2 * shape[1], 8, 5)
            )
        only_bias = conv2d_transpose_bias(tf.ones([1, 1, 1, 0]), tf.ones([1, 2, 2, 0]), [7.0])
        self.assertAllEqual(only_bias, np.full([1, 2, 2, 1], 7))

    def test_large_calls_from_several_threads(self):
        def check(scale):
            x = scale * random(2, 96, 64, 4)
            peaks = tf.nn.max_pool2d(x, 2, 2, "SAME").numpy().repeat(2, 1).repeat(2, 2)
            weights = random(5, 3, 3, 4).transpose(1, 2, 0, 3)
            expected = tf.nn.conv2d_transpose(x * (x == peaks), weights, [2, 192, 128, 5], 2)
            for _ in range(5):
                self.assertAllClose(encode_and_decode(x), expected + random(5), atol=1e-3)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(check, [1, -1, 2, -2]))


class GradientsTest(tf.test.TestCase, parameterized.TestCase):
    def check(self, function, *inputs):
        def first_gradient(*xs):
            with tf.GradientTape() as tape:
                tape.watch(xs)
                loss = tf.reduce_sum(function(*xs) ** 2)
            return tape.gradient(loss, xs[0])

        for each in (function, first_gradient):
            ours, numerical = tf.test.compute_gradient(each, inputs, delta=1e-6)
            self.assertAllClose(ours, numerical, atol=1e-5)

    @parameterized.parameters(WINDOWS)
    def test_pooling(self, *window):
        x = random(2, 3, 4, 2, dtype=np.float64)
        pooled, argmax = max_pool_with_argmax(x, *window)
        self.check(lambda x: max_pool_with_argmax(x, *window)[0], x)
        self.check(lambda y: max_unpool(y, argmax, *window, output_size=(3, 4)), pooled)

    @parameterized.parameters([*WINDOWS, ((8, 11), (1, 2), "SAME")])
    def test_convolution(self, size, strides, padding):
        shapes = [(1, 2, 2, 2), (1, *np.broadcast_to(size, 2), 2), (1,)]
        inputs = [random(*shape, dtype=np.float64) for shape in shapes]
        self.check(partial(conv2d_transpose_bias, strides=strides, padding=padding), *inputs)


class IdleSizesTest(tf.test.TestCase, parameterized.TestCase):
    """Each would take hours or terabytes, if the work grew with a size that adds no element."""

    def value_and_gradients(self, function, *inputs):
        def both(*xs):
            with tf.GradientTape() as tape:
                tape.watch(xs)
                y = function(*xs)
            return y, *tape.gradient(y, xs, output_gradients=0 * y + 1)

        results = both(*inputs)
        for shapes in ([x.shape for x in inputs], [None] * len(inputs)):
            traced = tf.function(both, input_signature=list(map(tf.TensorSpec, shapes)))
            for result, again in zip(results, traced(*inputs), strict=True):
                self.assertAllEqual(result, again)
        self.assertEqual([each.shape for each in results[1:]], [x.shape for x in inputs])
        return results

    @parameterized.parameters([((0, 2**38, 2, 1),), ((2**38, 2, 2, 0),)])
    def test_pooling_of_nothing(self, shape):
        empty = tf.constant(np.empty(shape, np.float32))
        y, _ = self.value_and_gradients(lambda x: max_unpool(*max_pool_with_argmax(x)), empty)
        self.assertEqual(y.shape, shape)

    @parameterized.parameters((9, 1), (20, 2), ((2, 15), (1, 3)), ((31, 3), 1))
    def test_unpooling_of_wide_windows_is_the_cpus(self, size, stride):
        pooled = max_pool_with_argmax(random(2, 3, 5, 4), size, stride)
        with tf.device("CPU"):
            expected = max_unpool(*pooled, size, stride)
        self.assertAllEqual(max_unpool(*pooled, size, stride), expected)
        self.assertAllClose(tf.reduce_sum(expected), tf.reduce_sum(pooled[0]), rtol=1e-4)

    def test_windows_far_larger_than_the_image(self):
        # In a loop, as one call would waste only a moment.
        def round_trips(x):
            def body(x):
                pooled = max_pool_with_argmax(x, 4096, 1)
                return [max_unpool(*pooled, 4096, 1)]

            return tf.while_loop(lambda x: True, body, [x], maximum_iterations=20_000)[0]

        self.assertAllEqual(tf.function(round_trips)(tf.ones([1, 1, 1, 1])), [[[[1]]]])

    @parameterized.parameters(
        ((2, 1, 3, 0), (2, 2**22, 2**22, 0), "SAME"),
        ((1, 3, 3, 2), (0, 2**22, 2**22, 2), "SAME"),
        ((2**22, 0, 2**22, 1), (2, 2, 2, 1), "VALID"),
    )
    def test_convolution_of_nothing(self, image, filter, padding):
        bias = tf.range(filter[0], dtype=tf.float32)
        function = partial(conv2d_transpose_bias, strides=1, padding=padding)
        y, *gradients = self.value_and_gradients(function, tf.ones(image), tf.ones(filter), bias)
        self.assertAllEqual(y, np.broadcast_to(bias, y.shape))
        self.assertFalse(any(np.any(each) for each in gradients[:2]))

    def test_filter_far_wider_than_the_image(self):
        count = 2**20
        filter = tf.reshape(tf.range(count + 1.0), [1, 1, -1, 1])
        function = partial(conv2d_transpose_bias, strides=1)
        inputs = tf.ones([count, 1, 1, 1]), filter, tf.zeros([1])
        y, of_image, of_filter, _ = self.value_and_gradients(function, *inputs)
        self.assertEqual({*np.unique(y), *np.unique(of_image)}, {count // 2})
        self.assertAllEqual(np.flatnonzero(of_filter), [count // 2])

    def test_stride_far_wider_than_the_image(self):
        bias = tf.range(2.0**22)
        filter = tf.ones([2**22, 1, 1, 1])
        y = conv2d_transpose_bias(tf.ones([1, 1, 1, 1]), filter, bias, 4096, output_size=1)
        self.assertAllEqual(tf.squeeze(y), bias + 1)


class GraphsTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.parameters(
        ([2, 5, 6, 4], [2, 12, 12, 5]),
        ([None, 5, None, None], [None, 12, None, 5]),
        (None, [None, None, None, 5]),
    )
    def test_static_shapes(self, given, expected):
        graph = tf.function(encode_and_decode).get_concrete_function(tf.TensorSpec(given))
        self.assertEqual(graph.structured_outputs.shape.as_list(), expected)

    def test_keras_model_knows_its_shapes_and_trains(self):
        class Block(tf.keras.layers.Layer):
            def call(self, x):
                return encode_and_decode(x)

        layers = tf.keras.layers
        model = tf.keras.Sequential(
            [tf.keras.Input([4, 4, 3]), layers.Dense(4), Block(), layers.Flatten(), layers.Dense(1)]
        )
        self.assertEqual(tuple(model.layers[-1].kernel.shape), (8 * 8 * 5, 1))
        model.compile(tf.keras.optimizers.SGD(1e-4), "mse", jit_compile=False)
        history = model.fit(random(8, 4, 4, 3), random(8, 1), epochs=3, verbose=0).history
        self.assertLess(history["loss"][-1], history["loss"][0])

    def test_saved_model_keeps_values_and_shapes(self):
        folder, x = os.path.join(self.get_temp_dir(), "model"), random(1, 4, 4, 4)
        model = tf.Module()
        model.f = tf.function(encode_and_decode, input_signature=[tf.TensorSpec([None, 4, 4, 4])])
        tf.saved_model.save(model, folder)
        loaded = tf.saved_model.load(folder)
        self.assertAllEqual(loaded.f(x), encode_and_decode(x))
        graph = tf.function(lambda x: loaded.f(x)).get_concrete_function(tf.TensorSpec(x.shape))
        self.assertEqual(graph.structured_outputs.shape[1:], (8, 8, 5))


class ErrorsTest(tf.test.TestCase, parameterized.TestCase):
    @parameterized.parameters(
        ("input must have rank 4", max_pool_with_argmax, IMAGE[0]),
        ("filter_size must be from 1 to 4096", max_pool_with_argmax, IMAGE, 0, 1),
        ("strides must have 2 elements", max_pool_with_argmax, IMAGE, 2, (1, 1, 1)),
        ("does not fit", max_pool_with_argmax, IMAGE, 4, 1, "VALID"),
        ("must have the same shape", max_unpool, IMAGE, IMAGE[:, :2]),
        ("needs an input of height 4, not 3", max_unpool, IMAGE, IMAGE, 2, 2, "SAME", 8),
        ("a height and a width", max_unpool, IMAGE, IMAGE, 2, 2, "SAME", -1),
        (r"bias is \[2\]", conv2d_transpose_bias, IMAGE, random(1, 2, 2, 1), random(2)),
        (r"filter is \[1, 2, 2, 3\]", conv2d_transpose_bias, IMAGE, random(1, 2, 2, 3), random(1)),
    )
    def test_bad_arguments_fail_when_run_and_when_traced(self, message, function, *arguments):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, message):
            function(*arguments)
        with self.assertRaisesRegex(ValueError, message):
            tf.function(lambda: function(*arguments)).get_concrete_function()

    @parameterized.parameters(-1, 4, np.nan, np.inf, 1e30)
    def test_position_outside_its_window(self, position):
        argmax = np.zeros([4, 128, 128, 8], np.float32)
        argmax[3, 100, 5, 1] = position
        self.assert_is_refused("positions are 0 to 3", argmax, argmax)

    def test_position_in_the_padding(self):
        first_row = IMAGE[:, :1]
        self.assert_is_refused("into the padding", first_row, 0 * first_row, 3, 1)

    def assert_is_refused(self, message, *arguments):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, message):
            max_unpool(*arguments)


if __name__ == "__main__":
    tf.test.main()
