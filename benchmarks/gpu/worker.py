"""Compares the examples' GPU kernels with their CPU kernels, and times them."""

from __future__ import annotations

import argparse
import itertools
import statistics
import time
from importlib import import_module
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks.gpu.frameworks import FRAMEWORKS, IS_SIMULATED, Framework, Function

ROUNDS, CALLS = 11, 10
DTYPES = (np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int32, np.int64)
WINDOWS = [
    (2, 2, "SAME"),
    (3, 2, "SAME"),
    (7, 1, "SAME"),
    (2, 5, "VALID"),
    ((3, 2), (1, 3), "VALID"),
]
RANDOM = np.random.default_rng(0)


def random(shape: tuple[int, ...], dtype: Any) -> Any:
    # Drawing gigabytes would take longer than all the rest.
    drawn = 10 * RANDOM.standard_normal(min(int(np.prod(shape)), 1_000_003), np.float32)
    return np.resize(drawn.astype(dtype), shape)


class Worker:
    def __init__(self, framework: Framework, size: int) -> None:
        """`size` is that of a timed tensor, in bytes."""
        self._framework, self._size = framework, size
        self._time_two = import_module("portable_time_two").ops.portable_time_two
        self._add = import_module("on_gpu").ops.broadcasting_add
        self._images, self._norms = import_module("segmentation_ops"), import_module("rms_norm")
        self._copied = framework.put(self._tensor(np.float32), framework.gpu)

    def _run(self, device: Any, function: Function, *inputs: Any) -> list[Any]:
        placed = [self._framework.put(x, device) for x in inputs]
        return list(map(self._framework.fetch, self._framework.compiled(function, device)(*placed)))

    def _compare(self, what: str, function: Function, *inputs: Any, share: float = 0) -> None:
        devices = self._framework.gpu, self._framework.cpu
        for got, wanted in zip(*(self._run(x, function, *inputs) for x in devices), strict=True):
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            np.testing.assert_allclose(got, wanted, rtol=share, atol=10 * share, err_msg=what)

    def _check_pooling(self, window: tuple[Any, ...], channels: int, dtype: Any) -> None:
        def pool(x: Any) -> Any:
            return self._images.max_pool_with_argmax(x, *window)

        def unpool(x: Any, argmax: Any) -> Any:
            return self._images.max_unpool(x, argmax, *window, output_size=(37, 22))

        what, x = f"{window}, {dtype}", random((3, 37, 22, channels), dtype)
        pooled = self._run(self._framework.cpu, pool, x)
        self._compare(f"pooling, {what}", pool, np.where(x > 25, np.nan, x.round(-1)))
        self._compare(f"unpooling, {what}", unpool, *pooled, share=1e-5)
        if not IS_SIMULATED:  # The gradients use XLA's own kernels.
            of_pool = self._framework.gradient(lambda x: pool(x)[0], 1)
            self._compare(f"its gradient, {what}", of_pool, pooled[0], x, share=1e-5)
            of_unpool = self._framework.gradient(unpool, 1)
            self._compare(f"its gradient, {what}", of_unpool, x, *pooled, share=1e-5)

    def check(self) -> None:
        for dtype in DTYPES:
            for size in (1, 15, 4099, 300_001):
                self._compare(f"time_two, {dtype}", self._time_two, random((size,), dtype))
        for window in WINDOWS:
            for channels, dtype in [(5, np.float32), (8, np.float32), (6, np.float64)]:
                self._check_pooling(window, channels, dtype)
        for dtype in DTYPES[:3]:
            for shape in [(5, 19), (300, 64), (7, 1000), (3, 12000), (2, 40000)]:
                d_y, x, weight = (random(each, dtype) / 10 for each in (shape, shape, shape[1:]))
                inputs = [each.astype(dtype) for each in (d_y, x, weight)]
                what, share = f"RMSNorm, {shape} of {dtype}", 1e-4 if dtype == np.float32 else 1e-2
                self._compare(what, self._norms.rms_norm, *inputs[1:], share=share)
                self._compare(what, self._norms.rms_norm_grad, *inputs, share=share)
        inputs = [random(shape, np.float32) for shape in [(2, 9, 9, 4), (5, 3, 3, 4), (5,)]]
        convolve = self._images.conv2d_transpose_bias
        self._compare("an op with no GPU kernel", convolve, *inputs, share=1e-4)

    def _time(self, function: Function, inputs: list[Any]) -> tuple[float, float]:
        """Returns seconds, and the gigabytes read and written in one. The GPU never waits."""
        compiled = self._framework.compiled(function, self._framework.gpu)
        moved = sum(self._framework.fetch(x).nbytes for x in [*inputs, *compiled(*inputs)])
        rounds = []
        for _ in range(1 if IS_SIMULATED else ROUNDS):
            start = time.perf_counter()
            self._framework.wait_for([compiled(*inputs) for _ in range(CALLS)])
            rounds.append((time.perf_counter() - start) / CALLS)
        seconds = statistics.median(rounds)
        return seconds, moved / 1e9 / seconds

    def _report(self, what: str, ours: Function, xla: Function, *given: Any, target: float) -> None:
        """`target` is a share of a copy's bandwidth. With none, the op must beat XLA."""
        inputs = [self._framework.put(x, self._framework.gpu) for x in given]
        seconds, speed = self._time(ours, inputs)
        line = f"{what:<32}{speed:6.0f} GB/s"
        if not IS_SIMULATED:  # XLA's own kernels cannot run there.
            # To negate moves what a copy does, and no compiler leaves it out. XLA does it at
            # full speed only on a flat tensor of a round size.
            _, copy = self._time(lambda x: -x, [self._copied])
            line += f", {speed / copy:4.0%} of a copy's"
            is_met = speed >= target * copy
            if self._framework.numpy:
                ratio = seconds / self._time(xla, inputs)[0]
                line += f", {ratio:.2f} of XLA's time"
                is_met = is_met and (bool(target) or ratio < 1)
            line += "" if is_met else ", below the target"
        print(line, flush=True)

    def _tensor(self, dtype: Any, *dims: int) -> Any:
        rows = self._size // np.dtype(dtype).itemsize // int(np.prod(dims))
        return random((max(rows, 1), *dims), dtype)

    def measure(self) -> None:
        xp: Any = self._framework.numpy
        for dtype in DTYPES:
            what, x = f"time_two, {np.dtype(dtype)}", self._tensor(dtype)
            self._report(what, self._time_two, lambda x: x + x, x, target=0.9)
        for dtype in (np.float16, np.float32):
            for width in (1024, 3):
                x = self._tensor(dtype, width)
                for kind, y in (("row", x[0]), ("column", x[:, :1])):
                    what = f"add a {kind}, {width} of {x.dtype}"
                    self._report(what, self._add, lambda x, y: x + y, x, y, target=0.9)

        def pool(x: Any) -> Any:
            windows = xp.stack([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)])
            return xp.max(windows, 0), xp.argmax(windows, 0).astype(np.float32)

        def unpool(x: Any, argmax: Any) -> Any:
            hits = argmax[:, :, None, :, None] == np.arange(4, dtype="f").reshape(2, 1, 2, 1)
            return xp.reshape(xp.where(hits, x[:, :, None, :, None], np.float32(0)), images.shape)

        images = self._tensor(np.float32, 16, 16, 64)
        self._report("pooling", self._images.max_pool_with_argmax, pool, images, target=0.8)
        pooled = self._run(self._framework.gpu, self._images.max_pool_with_argmax, images)
        self._report("unpooling", self._images.max_unpool, unpool, *pooled, target=0.8)

        def rms_norm(x: Any, weight: Any) -> Any:
            wide = x.astype(np.float32)
            scale = 1 / xp.sqrt(xp.mean(wide * wide, -1, keepdims=True) + np.float32(1e-6))
            return (wide * scale * weight.astype(np.float32)).astype(x.dtype)

        backward = self._framework.gradient(rms_norm, 2)
        for dtype, width in itertools.product(DTYPES[:3], (128, 4096)):
            x = self._tensor(dtype, width)
            what = f"RMSNorm, {width} of {x.dtype}"
            self._report(what, self._norms.rms_norm, rms_norm, x, x[0], target=0)
            what = f"its gradient, {width} of {x.dtype}"
            self._report(what, self._norms.rms_norm_grad, backward, x, x, x[0], target=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=FRAMEWORKS)
    parser.add_argument("--architecture", action="store_true", help="only name the GPU's")
    parser.add_argument("--cpu", action="store_true", help="let the CPU stand for the GPU")
    args = parser.parse_args()
    framework = FRAMEWORKS[args.framework](has_gpu=not args.cpu)
    if args.architecture:
        print(f"sm_{framework.architecture()}")
        return
    # The larger size is far more than any GPU's cache.
    worker = Worker(framework, 1 << 16 if IS_SIMULATED or args.cpu else 1 << 29)
    worker.check()
    print(f"Results are right on {framework.title}.")
    if IS_SIMULATED:
        print("The gradients and XLA are left out, and the figures below mean nothing.")
    worker.measure()


if __name__ == "__main__":
    main()
