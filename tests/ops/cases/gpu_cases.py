"""What the package on_gpu must do on a GPU, in any framework."""

import numpy as np
from ml_dtypes import bfloat16

RANDOM = np.random.default_rng(0)
FLOATS = (np.float16, bfloat16, np.float32, np.float64)
X = RANDOM.normal(size=(5, 70)).astype(np.float32)
NUMBERS = RANDOM.integers(-99, 99, 3001, np.int32)


class GpuCases:
    """For a TestCase that has `ops`, `on_gpu`, `on_cpu` and `assert_fails`."""

    def assert_agrees(self, function, *arguments):
        results = self.on_gpu(function, *arguments), self.on_cpu(function, *arguments)
        for got, wanted in zip(*results, strict=True):
            self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
            np.testing.assert_array_equal(got.astype(float), wanted.astype(float))

    def test_gpu_kernel_runs_for_its_dtypes_alone(self):
        for dtype, kernel in [(np.float32, 2), (np.int32, 2), (np.float64, 1)]:
            (found,) = self.on_gpu(self.ops.which_device, np.zeros(5, dtype))
            self.assertEqual(found.tolist(), [kernel] * 5, dtype)

    def blend(self, dtype, *shapes):
        x, y, is_x = (RANDOM.normal(size=shape) for shape in shapes)
        arguments = x.astype(dtype), y.astype(dtype), np.asarray(is_x > 0), np.array(0.5, "f")
        self.assert_agrees(lambda *inputs: self.ops.blend(*inputs, offset=3.0), *arguments)

    def test_transform(self):
        for dtype in FLOATS:
            for size in (0, 3, 8, 4099):
                self.blend(dtype, size, size, size)

    def test_transform_broadcasts(self):
        self.blend(np.float32, (4, 1, 5), (3, 1), ())
        self.blend(np.float64, (2, 3, 4, 5), (2, 1, 1, 5), (3, 4, 1))
        self.blend(np.float32, (0, 3), (3,), (1, 1))
        for dtype in (np.float16, np.float64):
            self.blend(dtype, (3, 5, 16), (16,), (5, 1))
            self.blend(dtype, (7, 3), (7, 1), (3,))

    def test_list_with_shuffles_shared_memory_and_atomics(self):
        self.assert_agrees(lambda *parts: self.ops.total(parts), NUMBERS, NUMBERS[:0], NUMBERS[:33])

    def test_kernel_takes_lists(self):
        parts = [NUMBERS[: 3 * n].reshape(3, n) for n in range(45)]
        self.assert_agrees(lambda *xs: self.ops.add_positions(xs), NUMBERS, *parts)

    def test_sort_with_cub(self):
        for size in (0, 1, 3001):
            self.assert_agrees(self.ops.cub_sort, NUMBERS[:size])

    def test_16_bit_atomics_loads_and_shuffles(self):
        for dtype in (np.float16, bfloat16):
            self.assert_agrees(self.ops.narrow_sums, (NUMBERS[:32] % 5).astype(dtype))

    def test_complex_arithmetic(self):
        x = (X + 1j * X[::-1]).astype(np.complex64)
        (found,) = self.on_gpu(self.ops.complex_formula, x)
        np.testing.assert_allclose(found, (x * x - x.conj()) / (x + 20), atol=1e-6)

    def test_launch_opts_in_to_large_shared_memory(self):
        self.assert_agrees(self.ops.take, np.resize(X, 15000), 150 * abs(NUMBERS))

    def test_more_shared_memory_than_there_is_fails(self):
        message = "asks for 400000 bytes of dynamic shared memory"
        self.assert_fails(message, self.ops.take, np.resize(X, 100_000), abs(NUMBERS))

    def test_kernel_fails_its_op(self):
        message = r"The index -7 is not below 350, or 0\.5\."
        self.assert_fails(message, self.ops.take, X, np.int32([1, -7, 3]))

    def test_capturable_op_gets_no_scratch_memory(self):
        self.assert_fails(r"Remove \.capturable\(\)", self.ops.falsely_capturable, X)

    def test_chevrons_and_dynamic_shared_memory(self):
        self.assert_agrees(self.ops.mirror, X)

    def test_input_that_decides_a_shape(self):
        self.assert_agrees(lambda x: self.ops.widen(x, [2, 5, 70]), X)

    def test_op_with_no_gpu_kernel_between_two_that_have_one(self):
        def chain(x):
            difference, count = self.ops.differences(self.ops.mirror(x), x)
            return self.ops.mirror(difference), count

        self.assert_agrees(chain, abs(X))
        self.assert_agrees(self.ops.differences, X[:0], X[:0])
        self.assert_fails("x is negative", self.ops.differences, X, X)

    def test_stateful_calls_keep_their_order(self):
        def calls(x):
            first = self.ops.add_count(self.ops.total([x]))
            self.ops.add_count(x)
            return first, self.ops.add_count(x)

        first, third = self.on_gpu(calls, NUMBERS)
        np.testing.assert_array_equal(third - NUMBERS, first - (NUMBERS.sum() + 6) + 2)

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
        np.testing.assert_array_equal(self.on_gpu(self.ops.warp_functions)[0], expected)

    def test_bad_launch_is_an_error(self):
        message = r"bad launch size.*\(2048, 1, 1\)"
        self.assert_fails(message, lambda x: self.ops.faulty(x, "checked_large_block"), X)

    def test_sound_uses_of_streams_pass(self):
        for use in ("", "wait", "other_stream_with_events"):
            self.assert_agrees(lambda x, use=use: self.ops.faulty(self.ops.mirror(x), use), X)
