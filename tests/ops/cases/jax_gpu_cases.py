"""Portable ops in JAX on a GPU, real or simulated. `python -m benchmarks.gpu` runs this."""

import functools
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.gpu.frameworks import IS_SIMULATED, Jax
from tests.ops.cases.gpu_cases import NUMBERS, RANDOM, GpuCases, X


def setUpModule():
    Jax()
    InJax.ops = import_module("on_gpu").ops


def find_gpu():
    return jax.devices("cuda")[0]


def on(device, function, *arguments):
    with jax.default_device(device):
        results = jax.tree.leaves(jax.jit(function)(*arguments))
    assert all(each.devices() == {device} for each in results)
    return [np.asarray(each) for each in results]


class InJax(unittest.TestCase):
    def on_gpu(self, function, *arguments):
        return on(find_gpu(), function, *arguments)

    def on_cpu(self, function, *arguments):
        return on(jax.devices("cpu")[0], function, *arguments)

    def assert_fails(self, message, function, *arguments):
        with self.assertRaisesRegex(jax.errors.JaxRuntimeError, message):
            self.on_gpu(function, *arguments)


class Features(GpuCases, InJax):
    def test_xla_plans_a_cuda_graph_for_a_capturable_op_alone(self):
        def is_captured(step):
            def chain(x):
                return functools.reduce(lambda x, _: step(x), range(8), x)

            with tempfile.TemporaryDirectory() as folder:
                lowered = jax.jit(chain).lower(jax.device_put(X, find_gpu()))
                lowered.compile(compiler_options={"xla_dump_to": folder})
                plans = "".join(x.read_text() for x in Path(folder).glob("*thunk_sequence*.txt"))
            return "kCommandBuffer" in plans

        self.assertTrue(is_captured(lambda x: self.ops.broadcasting_add(x, x)))
        self.assertFalse(is_captured(self.ops.mirror))

    def test_calls_from_several_threads(self):
        total = jax.jit(lambda x: self.ops.total([x]))

        def surplus(number):
            numbers = NUMBERS + number
            return int(total(jax.device_put(numbers, find_gpu()))) - numbers.sum()

        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(set(threads.map(surplus, range(100))), {6})


@unittest.skipIf(IS_SIMULATED, "XLA's own kernels cannot run on the simulated GPU.")
class AmongXlasKernels(InJax):
    def test_order_holds_behind_slow_work(self):
        """The product keeps the stream busy, so an op that ran early would read stale memory."""

        def chain(x, shuffle):
            for _ in range(4):
                x = self.ops.mirror(shuffle @ x) + 1
                x = self.ops.differences(x, jnp.ones_like(x))[0]
                x = self.ops.faulty(x, "other_stream_with_events") / 2
            return x, self.ops.total([x.astype(np.int32)])

        order = RANDOM.permutation(8192)
        shuffle = jax.device_put(np.eye(8192, dtype=np.float32)[order], find_gpu())
        for _ in range(20):
            x = RANDOM.integers(0, 100, (8192, 512)).astype(np.float32)
            got, total = self.on_gpu(chain, x, shuffle)
            np.testing.assert_array_equal(got, x[order][order][order][order])
            self.assertEqual(total, x.sum(dtype=np.int64) + 6)

    def test_rows_under_vmap_may_start_anywhere(self):
        x = RANDOM.normal(size=(9, 4099)).astype(np.float32)
        blend = jax.vmap(lambda x: self.ops.blend(x, -x, x > 0, 2.0))
        np.testing.assert_array_equal(self.on_gpu(blend, x)[0], 2 * abs(x))

    def test_scratch_memory_in_a_loop(self):
        def step(_, total):
            return self.ops.total([total, NUMBERS])

        (total,) = self.on_gpu(lambda x: jax.lax.fori_loop(0, 1000, step, x), np.int32(0))
        self.assertEqual(total, 1000 * (6 + NUMBERS.sum()))

    def test_capturable_op_is_replayed_on_new_buffers(self):
        """XLA makes a CUDA graph of five commands or more."""

        def chain(x):
            for _ in range(8):
                x = self.ops.broadcasting_add(x, x[0])
            return x

        compiled = jax.jit(chain)
        kept = [jax.device_put(np.full((9, 64), n, np.float32), find_gpu()) for n in range(5)]
        for number, x in enumerate(kept):
            np.testing.assert_array_equal(compiled(x), np.full((9, 64), 256 * number))

    def test_op_runs_after_a_failed_one(self):
        self.assert_fails("x is negative", lambda x: self.ops.differences(x + 1, x), X)
        np.testing.assert_array_equal(self.on_gpu(self.ops.mirror, X)[0], X[:, ::-1])

    def test_more_elements_than_32_bits_count(self):
        size = (1 << 32) + 5011
        if find_gpu().memory_stats()["bytes_limit"] < 8 * size:
            self.skipTest("This GPU has too little memory.")

        def count_wrong(is_broadcast):
            x = (jnp.arange(size) % 1021).astype(np.float16)
            is_x = True if is_broadcast else jnp.ones(size, bool)
            return (self.ops.blend(x, x, is_x, 2.0) != 2 * x).sum()

        self.assertEqual(self.on_gpu(lambda: count_wrong(False)), [0])
        self.assertEqual(self.on_gpu(lambda: count_wrong(True)), [0])
