"""Portable ops on a GPU, real or simulated. It needs the package on_gpu, and only TensorFlow.

None of TensorFlow's own kernels runs on the GPU here.
"""

import ctypes
import os
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf
from on_gpu import ops

from tests.ops.cases.gpu_cases import NUMBERS, GpuCases, X

ON_LAUNCH = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


class Controls(ctypes.Structure):
    """As in tfop_simulated_controls.h."""

    _fields_ = (
        ("settings", ctypes.c_int * 3),
        ("on_call", ctypes.c_void_p),
        ("on_launch", ON_LAUNCH),
    )


def on(device, function, *arguments):
    with tf.device(device):
        results = tf.nest.flatten(function(*arguments))
    return [each.numpy() for each in results]


class Eager(GpuCases, unittest.TestCase):
    ops = ops

    @staticmethod
    def compiled(function):
        return function

    def on_gpu(self, function, *arguments):
        return on("GPU:0", self.compiled(function), *arguments)

    def on_cpu(self, function, *arguments):
        return on("CPU", function, *arguments)

    def assert_fails(self, message, function, *arguments):
        with self.assertRaisesRegex(tf.errors.OpError, message):
            self.on_gpu(function, *arguments)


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
        # It drops the errors of programs on a GPU, so the op ends the process.
        if "MAY_END" in os.environ:
            return self.on_gpu(function, *arguments)
        command = [sys.executable, __file__, self.id().removeprefix("__main__.")]
        again = subprocess.run(
            command, env=os.environ | {"MAY_END": "1"}, capture_output=True, text=True
        )
        self.assertEqual(again.returncode, -signal.SIGABRT, again.stderr)
        self.assertRegex(again.stderr, rf"\w fails under XLA: .*{message}.*\n.*jit_compile=False")


class WithoutXla(unittest.TestCase):
    def test_tensorflow_chooses_the_gpu(self):
        self.assertIn("GPU:0", ops.which_device([0.0]).device)

    def test_output_whose_size_the_gpu_finds(self):
        for x in (X, X[:0], -abs(X)):
            np.testing.assert_array_equal(on("GPU:0", ops.positive, x)[0], x[x > 0])

    def test_failed_chevrons_fail_the_op_and_not_the_next_call(self):
        if "TFOP_SIMULATED_GPU" not in os.environ:
            self.skipTest("Only the simulated GPU can be told to refuse a launch.")
        driver = ctypes.CDLL("libtfop_simulated_gpu.so")
        driver.tfop_simulated_controls.restype = ctypes.POINTER(Controls)
        controls = driver.tfop_simulated_controls().contents
        controls.on_launch = refuse = ON_LAUNCH(lambda *_: 701)
        try:
            with self.assertRaisesRegex(tf.errors.InternalError, "cannot launch its CUDA kernel"):
                on("GPU:0", ops.mirror, X)
        finally:
            controls.on_launch = type(refuse)()
        np.testing.assert_array_equal(on("GPU:0", ops.mirror, X)[0], X[:, ::-1])

    def test_calls_from_several_threads(self):
        def total(number):
            return on("GPU:0", ops.total, [NUMBERS[:number]])[0] - NUMBERS[:number].sum()

        with ThreadPoolExecutor(4) as threads:
            self.assertEqual(set(threads.map(total, range(100))), {6})


if __name__ == "__main__":
    unittest.main()
