"""The part of gpu.py that runs in JAX. With --architecture, it only names the GPU's."""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import jax
import numpy as np

Function = Callable[..., Any]

IS_SIMULATED = "TFOP_SIMULATED_GPU" in os.environ
TARGET = 0.9
# Far more than any GPU's cache.
BYTES = 1 << 16 if IS_SIMULATED else 1 << 29
ROUNDS, CALLS = 11, 10
DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
WINDOWS = [(2, 2, "SAME"), (3, 2, "SAME"), ((3, 2), (1, 3), "VALID")]
RANDOM = np.random.default_rng(0)


def find_gpu() -> Any:
    return jax.devices("cuda")[0]


def let_jax_see_the_simulated_gpu() -> None:
    os.environ.update(JAX_SKIP_CUDA_CONSTRAINTS_CHECK="1", XLA_PYTHON_CLIENT_ALLOCATOR="platform")
    # It looks for the files in /dev that NVIDIA's driver makes.
    vars(import_module("jax._src.hardware_utils"))["has_visible_nvidia_gpu"] = lambda: True


def random(shape: tuple[int, ...], dtype: str) -> Any:
    return (100 * RANDOM.standard_normal(shape, np.float32)).astype(jax.numpy.dtype(dtype))


def compare(what: str, function: Function, *inputs: Any, tolerance: float = 0) -> None:
    found = [
        jax.tree.leaves(jax.jit(function)(*jax.device_put(inputs, device)))
        for device in (find_gpu(), jax.devices("cpu")[0])
    ]
    for got, wanted in zip(*found, strict=True):
        assert got.devices() == {find_gpu()}, what
        got, wanted = (np.asarray(each).astype(np.float64) for each in (got, wanted))
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=100 * tolerance, err_msg=what)


def gradient_of(function: Function) -> Function:
    return lambda x, *rest: jax.grad(lambda x: (function(x, *rest) ** 2).sum() / 200)(x)


def check_pooling(ops: Any, window: tuple[Any, ...], dtype: str) -> None:
    def pool(x: Any) -> Any:
        return ops.max_pool_with_argmax(x, *window)

    def unpool(x: Any, argmax: Any) -> Any:
        return ops.max_unpool(x, argmax, *window, output_size=(37, 22))

    what, x = f"{window}, {dtype}", random((3, 37, 22, 5), dtype)
    pooled = pool(jax.device_put(x, jax.devices("cpu")[0]))
    compare(f"pooling, {what}", pool, np.where(x > 250, np.nan, x.round(-2)))
    compare(f"unpooling, {what}", unpool, *pooled, tolerance=1e-5)
    if not IS_SIMULATED:  # The gradients use XLA's own kernels.
        compare(f"its gradient, {what}", gradient_of(lambda x: pool(x)[0]), x, tolerance=1e-5)
        compare(f"its gradient, {what}", gradient_of(unpool), *pooled, tolerance=1e-5)


def check(time_two: Function, ops: Any) -> None:
    for dtype in DTYPES:
        for size in (1, 15, 4099, 300_001):
            compare(f"time_two, {size} of {dtype}", time_two, random((size,), dtype))
    for window in WINDOWS:
        for dtype in ("float32", "float64"):
            check_pooling(ops, window, dtype)
    inputs = [random(shape, "float32") for shape in [(2, 9, 9, 4), (5, 3, 3, 4), (5,)]]
    compare("an op with no GPU kernel", ops.conv2d_transpose_bias, *inputs, tolerance=1e-5)


def gigabytes_a_second(function: Function, *inputs: Any) -> float:
    """Counts all bytes that are read and written. Calls are queued, so the GPU never waits."""
    compiled = jax.jit(function)
    outputs = jax.tree.leaves(jax.block_until_ready(compiled(*inputs)))
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        jax.block_until_ready([compiled(*inputs) for _ in range(CALLS)])
        seconds.append((time.perf_counter() - start) / CALLS)
    return float(sum(x.nbytes for x in [*inputs, *outputs]) / 1e9 / statistics.median(seconds))


def report(what: str, function: Function, *inputs: Any, target: float = 0) -> None:
    ours = gigabytes_a_second(function, *inputs)
    copy = gigabytes_a_second(jax.numpy.copy, inputs[0])
    verdict = ", below the target" if ours < target * copy and not IS_SIMULATED else ""
    print(f"{what:<20}{ours:7.0f} GB/s, a copy {copy:5.0f} GB/s: {ours / copy:4.0%}{verdict}")


def measure(time_two: Function, ops: Any) -> None:
    put = partial(jax.device_put, device=find_gpu())
    print(f"The target for an elementwise op is {TARGET:.0%} of a copy's bandwidth.")
    for dtype in DTYPES:
        x = put(random((BYTES // jax.numpy.dtype(dtype).itemsize,), dtype))
        report(f"time_two, {dtype}", time_two, x, target=TARGET)
    images = put(random((BYTES >> 16, 16, 16, 64), "float32"))
    report("pooling", ops.max_pool_with_argmax, images)
    report("unpooling", ops.max_unpool, *ops.max_pool_with_argmax(images))


def main() -> None:
    if sys.argv[1:] == ["--architecture"]:
        print("sm_" + find_gpu().compute_capability.replace(".", ""))
        return
    if IS_SIMULATED:
        let_jax_see_the_simulated_gpu()
    jax.config.update("jax_enable_x64", True)
    loader = import_module("portable_time_two.python.ops._jax_loader")
    time_two = loader.load_jax_ops("portable_time_two").portable_time_two
    ops = import_module("segmentation_ops")
    check(time_two, ops)
    print(f"Results are right on {find_gpu().device_kind}, with JAX {jax.__version__}.")
    if IS_SIMULATED:
        print("The gradients are left out, and the figures below mean nothing.")
    measure(time_two, ops)


if __name__ == "__main__":
    main()
