"""time_two against TensorFlow's own multiplication by a scalar, on the CPU."""

from __future__ import annotations

import multiprocessing
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from benchmarks import PROJECT
from tfop.base.errors import exit_status
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing import benchmark
from tfop.testing.timing import Comparison

Op = Callable[[tf.Tensor], tf.Tensor]
SIZES = (64_000, 256_000, 1_000_000, 4_000_000, 16_000_000)
TARGET = 1.05


def repeated(op: Op, length: int = 10) -> Op:
    def calls(x: tf.Tensor) -> tf.Tensor:
        for _ in range(length):
            x = op(x)
        return x

    return calls


def chain(op: Op) -> Op:
    traced: Op = tf.function(repeated(op), input_signature=[tf.TensorSpec([None])])
    return traced


def load_time_two() -> Op:
    from tensorflow_time_two import time_two

    return time_two


def load_multiply() -> Op:
    two = tf.constant(2.0)
    return lambda x: tf.raw_ops.Mul(x=x, y=two)


def prepare_tensorflow() -> None:
    # Grappler could fold the ten multiplications into one.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    tf.config.set_visible_devices([], "GPU")


def measure(ours: Op, peer: Op, size: int, mode: str) -> Comparison:
    x = tf.random.stateless_uniform([size], seed=(0, 0))
    (timing,) = benchmark(ours, [(x,)], peer, modes=mode, rtol=0, atol=0, quiet=True)
    assert timing.comparison
    return timing.comparison


def report_speed(ops: dict[str, Op], target: float) -> None:
    """Compares the first of two ops with the second."""
    print(f"\n{' against '.join(ops)}, float32 (target: at most {target})")
    print("{:<14}{:>12}{:>13}{:>13}  ratio".format("mode", "elements", *ops))
    rows = [("eager", "eager", list(ops.values()))]
    rows += [("chain of ten", "graph", list(map(repeated, ops.values())))]
    for label, mode, (ours, peer) in rows:
        for size in SIZES:
            result = measure(ours, peer, size, mode)
            print(
                f"{label:<14}{size:>12,}{result.ours * 1e6:>10.1f} us{result.peer * 1e6:>10.1f} us"
                f"  {result.verdict(target)}"
            )


def resident_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def megabytes_beyond_output(load: Callable[[], Op], chained: bool, size: int) -> float:
    """This needs a new process, as TensorFlow's allocator keeps the memory of earlier calls."""
    prepare_tensorflow()
    function = chain(load()) if chained else load()
    function(tf.fill([8], 1.0))
    x = tf.fill([size], 1.0)
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = resident_bytes("VmRSS")
    function(x)
    return (resident_bytes("VmHWM") - before - 4 * size) / 1e6


def report_memory() -> None:
    # oneDNN's allocator adds a table of 1/32 of what it holds, for any op.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    print("\nGrowth of peak memory in a call, beyond the output")
    print(f"{'mode':<14}{'output':>12}{'time_two':>13}{'Mul':>13}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for mode, chained in [("eager", False), ("chain of ten", True)]:
            for size in (16_000_000, 256_000_000):
                ours, peer = (
                    pool.apply(megabytes_beyond_output, (load, chained, size))
                    for load in (load_time_two, load_multiply)
                )
                print(f"{mode:<14}{4 * size / 1e6:>9.0f} MB{ours:>10.1f} MB{peer:>10.1f} MB")


def main() -> None:
    build_in_place(PROJECT, "time_two", Settings(sys.executable))
    prepare_tensorflow()
    report_speed({"time_two": load_time_two(), "Mul": load_multiply()}, TARGET)
    report_memory()


if __name__ == "__main__":
    sys.exit(exit_status(main))
