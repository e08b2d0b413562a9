"""Tests of the ops in data/portable_ops.cc.

This is a program, since it runs with each TensorFlow, and under sanitizers.
"""

import ctypes
import gc
import os
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
from absl.testing import parameterized
from features import ops

NUMBERS = [
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("half", "bfloat16", "float32", "float64", "complex64", "complex128", "bool"),
]
tf.config.threading.set_intra_op_parallelism_threads(3)


def static_shapes(function, *specs):
    outputs = tf.function(function).get_concrete_function(*specs).structured_outputs
    return [None if y.shape.rank is None else y.shape.as_list() for y in tf.nest.flatten(outputs)]


class Tensors(tf.test.TestCase, parameterized.TestCase):
    @parameterized.parameters(NUMBERS)
    def test_each_dtype(self, dtype):
        x = tf.constant(np.array([[0, 1, 2], [-3, 4, 5]]).astype(tf.as_dtype(dtype).as_numpy_dtype))
        y = ops.test_backwards(x)
        self.assertEqual(y.dtype, x.dtype)
        self.assertEqual(y.numpy().tobytes(), x.numpy().ravel()[::-1].tobytes())

    def test_strings_of_each_length_stay_usable(self):
        words = [bytes(range(length)) for length in range(40)] + [b"x" * 100_000]
        result = ops.test_backwards(words)
        self.assertEqual(result.numpy().tolist(), words[::-1])
        self.assertEqual(
            tf.strings.reduce_join(result + "!").numpy(), b"!".join(words[::-1]) + b"!"
        )

    def test_scalar_empty_and_deep_tensors(self):
        for shape in [(), (0, 3), (1,) * 11 + (2,)]:
            self.assertAllEqual(ops.convert(tf.ones(shape)), np.ones(shape))

    @parameterized.parameters(tf.half, tf.bfloat16)
    def test_16_bit_floats_convert_as_in_tensorflow(self, dtype):
        every = tf.bitcast(np.arange(2**16, dtype=np.uint16), dtype)
        wide = every.numpy().astype(np.float32)
        self.assertAllEqual(ops.convert(every), wide)
        ties = (wide.view(np.uint32) + (0x1000 if dtype == tf.half else 0x8000)).astype(np.uint32)
        drawn = np.random.default_rng(0).integers(0, 2**32, 500_000, np.uint32)
        x = np.concatenate([ties - 1, ties, ties + 1, drawn]).view(np.float32)
        with np.errstate(all="ignore"):
            expected = x.astype(dtype.as_numpy_dtype).astype(np.float32)
        self.assertAllEqual(ops.convert(x, target=dtype).numpy().astype(np.float32), expected)

    def test_other_dtype_is_refused(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "not in the list of allowed"):
            ops.convert(tf.constant([1]))

    def test_unknown_function_lists_the_others(self):
        with self.assertRaisesRegex(AttributeError, "has no backwards. Use: .*test_backwards"):
            ops.backwards(1)

    def test_outputs_that_depend_on_data(self):
        distinct, totals, ranges = ops.tally(["b", "a", "b"], [1, 2, 4])
        self.assertAllEqual(distinct, ["a", "b"])
        self.assertAllEqual(totals, [2, 5])
        self.assertAllEqual(ranges, [[0, 1], [0, 2], [1, 5]])
        self.assertEqual(ops.tally([], []).distinct.shape, [0])

    def test_reuses_an_input_only_if_nothing_else_holds_it(self):
        x = tf.range(100, dtype=tf.int64)
        y, reused = tf.function(lambda x: ops.increment(ops.increment(x).y))(x)
        self.assertAllEqual(y, np.arange(2, 102))
        self.assertTrue(reused)
        self.assertFalse(ops.increment(x).reused)
        self.assertAllEqual(x, np.arange(100))


class Attributes(tf.test.TestCase, parameterized.TestCase):
    def check(self, expected, **attributes):
        self.assertEqual(ops.describe(**attributes).whole.numpy().decode(), expected)
        shapes = static_shapes(lambda: ops.describe(**attributes))
        self.assertEqual(shapes, [[], [len(expected.encode())]])

    def test_defaults(self):
        self.check(f'1 -3 {-(2**63)} 0.1 it\'s "a"\\\n 1 [1, 0][4, 5][][, b, c]')

    def test_given_values(self):
        self.check(
            f"0 127 {2**40} -2.5  0 [][-1, 9][0.5, inf][a\\0b, é]",
            flag=False,
            small=127,
            big=2**40,
            ratio=-2.5,
            text="",
            mode="slow",
            flags=[],
            pair=[-1, 9],
            ratios=[0.5, np.inf],
            words=["a\0b", "é"],
        )

    @parameterized.parameters(
        ("small", 128, "small is 128, which is out of"),
        ("small", 13, "small is unlucky"),
        ("pair", [1], "pair must have 2 elements"),
        ("mode", "other", "slow"),
    )
    def test_bad_value(self, name, value, message):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, message):
            ops.describe(**{name: value})
        with self.assertRaisesRegex(ValueError, message):
            static_shapes(lambda: ops.describe(**{name: value}))

    @parameterized.parameters(
        ("big", 2.7, "an integer"),
        ("big", 2**63, "an integer of 64 bits"),
        ("ratio", np.complex64(1j), "a number"),
        ("flag", 2, "a bool"),
        ("words", "mean", "a list, each item a string"),
    )
    def test_value_that_would_be_misread(self, name, value, wanted):
        with self.assertRaisesRegex(TypeError, f"Describe: {name} must be {wanted}"):
            ops.describe(**{name: value})

    def test_numpy_array_of_strings(self):
        whole = ops.describe(words=np.array(["mean", "max"])).whole.numpy()
        self.assertEndsWith(whole.decode(), "[mean, max]")

    def test_gradient_gets_the_attributes_that_the_op_got(self):
        @tf.RegisterGradient("Stored")
        def _(op, gradient):
            return tf.constant(op.get_attr("most") + op.get_attr("rate"), tf.float64)

        def slope(x, **attributes):
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = ops.stored(x, **attributes)
            return tape.gradient(y, x)

        x = tf.constant(1, tf.float64)
        for run in (slope, tf.function(slope)):
            self.assertEqual(float(run(x, most=0.3, rate=0.7)), float(np.float32(0.3)) + 0.7)
            self.assertEqual(float(run(x)), float(np.float32(1 - 1e-7)) + 0.1)

    def test_state_is_built_once(self):
        function = tf.function(lambda: ops.count_inits())
        self.assertEqual(function(), function())


class StaticShapes(tf.test.TestCase):
    def test_several_inputs_and_outputs(self):
        specs = tf.TensorSpec(None, tf.string), tf.TensorSpec([7])
        self.assertEqual(static_shapes(ops.tally, *specs), [[None], [None], [7, 2]])
        with self.assertRaisesRegex(ValueError, "keys and weights must have the same shape"):
            static_shapes(ops.tally, tf.TensorSpec([6], tf.string), tf.TensorSpec([7]))

    def test_unknown_sizes(self):
        for given, flat, halved in [
            ([2, 6], [12], [2, 3]),
            ([None, 1], [None], [None]),
            ([2, None], [None], None),
            (None, [None], None),
        ]:
            both = static_shapes(
                lambda x: (ops.test_backwards(x), ops.halve(x)), tf.TensorSpec(given)
            )
            self.assertEqual(both, [flat, halved])

    def test_dataset(self):
        dataset = tf.data.Dataset.range(3).map(lambda _: ops.describe(text="").bytes)
        self.assertEqual([item.shape for item in dataset], [dataset.element_spec.shape] * 3)


class Errors(tf.test.TestCase, parameterized.TestCase):
    @parameterized.product(code=[*range(1, 17)], in_worker=[False, True])
    def test_each_code(self, code, in_worker):
        kind = tf.compat.v1.errors.exception_type_from_error_code(code)
        with self.assertRaisesRegex(kind, rf"Code {code}, in \[64\]"):
            ops.fail(code, in_worker=in_worker)

    @parameterized.parameters(
        (20, tf.errors.ResourceExhaustedError, "out of memory"),
        (21, tf.errors.InternalError, "From a library"),
        (22, tf.errors.OutOfRangeError, "vector"),
        (23, tf.errors.UnknownError, "no std::exception"),
        (24, tf.errors.InvalidArgumentError, "index 24 is outside how"),
        (25, tf.errors.InvalidArgumentError, r"\\xff\\0!"),
        (30, tf.errors.InternalError, "did not allocate late"),
        (31, tf.errors.InvalidArgumentError, "negative size"),
        (32, tf.errors.InternalError, r"but the shape rule gives \[\?\]"),
        (33, tf.errors.InvalidArgumentError, "too large"),
        (34, tf.errors.ResourceExhaustedError, "-1 elements"),
        (35, tf.errors.ResourceExhaustedError, "OOM"),
        (36, tf.errors.InternalError, "allocated twice"),
        ([0], tf.errors.InvalidArgumentError, "how must have rank 0"),
    )
    def test_other_failures(self, how, kind, message):
        for function in (ops.fail, tf.function(ops.fail)):
            with self.assertRaisesRegex(kind, message):
                function(tf.constant(how), in_worker=True)


class Threads(tf.test.TestCase):
    def test_nested_loops_visit_each_item_once(self):
        visits, threads = ops.visit()
        self.assertAllEqual(visits, np.ones([100, 50]))
        self.assertIn(int(threads), [1] if os.environ.get("EXPECT_SERIAL") else [2, 3])

    @unittest.skipUnless(os.environ.get("EXPECT_OWN_POOL"), "TensorFlow's pool ends at a fork")
    def test_forked_child_has_threads_too(self):
        self.assertIn(int(ops.visit().threads), [2, 3])
        child = os.fork()
        if child == 0:
            os._exit(int(ops.visit().threads))
        self.assertIn(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), [2, 3])

    @unittest.skipIf(os.name == "nt", "On Windows, an op does not see that limit")
    def test_keeps_to_the_limit_of_a_dataset(self):
        options = tf.data.Options()
        options.threading.max_intra_op_parallelism = 1
        dataset = tf.data.Dataset.range(1).map(lambda _: ops.visit().threads)
        self.assertEqual([int(count) for count in dataset.with_options(options)], [1])
        self.assertEqual([int(count) for count in dataset], [1])

    def test_calls_from_several_threads(self):
        shared = tf.function(lambda x: ops.increment(x * 2).y)

        def call(number):
            x = np.arange(300_000) + number
            np.testing.assert_array_equal(shared(tf.constant(x)), 2 * x + 1)
            with self.assertRaisesRegex(tf.errors.OpError, f"Code {number % 16 + 1},"):
                ops.fail(number % 16 + 1, in_worker=True)

        with ThreadPoolExecutor(6) as threads:
            list(threads.map(call, range(300)))


class Heap(ctypes.Structure):
    """What malloc has handed out. Unlike resident memory, it is exact."""

    _fields_ = [("counts", ctypes.c_int * 10)]

    @classmethod
    def used(cls):
        gc.collect()
        mallinfo = ctypes.CFUNCTYPE(cls)(("mallinfo", ctypes.CDLL(None)))
        counts = mallinfo().counts
        return counts[4] + counts[7]  # In mappings of their own, and in arenas.


@unittest.skipIf(os.name == "nt", "It reads glibc's counters")
class Memory(tf.test.TestCase):
    def test_repeated_calls_hold_no_more(self):
        # A dataset takes the errors. TensorFlow 2.22 leaks any that reaches Python, from any op.
        def two_calls(number):
            how = tf.gather([0, 3, 0, 21, 0, 30], number % 6)
            totals = ops.tally(tf.fill([2], tf.as_string(number, width=50)), [0.0, 0.0]).totals
            how += tf.cast(totals[0], tf.int32)
            return tf.cond(number % 7 == 0, lambda: ops.fail(how, True), lambda: ops.fail(how)).late

        results = iter(tf.data.Dataset.range(2**40).map(two_calls).ignore_errors().batch(250))

        def bytes_after(calls):
            for _ in range(calls // 1000):  # Each result takes two items, as one of them fails.
                self.assertAllEqual(next(results), np.ones([250, 1]))
            return Heap.used()

        calls = int(os.environ.get("CALLS", "200000"))
        before = bytes_after(5000)
        growth = bytes_after(calls) - before
        print(f"{calls} calls grew the heap by {growth} bytes")
        self.assertLess(growth, 200_000)  # The threads' caches fill, by about 70 kB.


if __name__ == "__main__":
    tf.test.main()
