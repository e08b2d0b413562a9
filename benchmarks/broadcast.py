"""A portable addition against tf.add, where one operand is broadcast."""

from __future__ import annotations

import sys
from collections.abc import Callable

import tensorflow as tf

from benchmarks import PROJECT
from benchmarks.time_two import prepare_tensorflow
from tfop.base.errors import exit_status
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing import benchmark

Add = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
TARGET = 1.0
SHAPES = ((256, 256), (1000, 1000), (4000, 4000), (250_000, 4), (4, 250_000))


def load_add() -> Add:
    build_in_place(PROJECT, "portable_add", Settings(sys.executable))
    from benchmarks.portable_add.python.ops._op_loader import load_ops

    add: Add = load_ops("portable_add").portable_add
    return add


def main() -> None:
    add = load_add()
    prepare_tensorflow()
    print(f"\nAn eager addition against tf.add, float32 (target: at most {TARGET})")
    for rows, columns in SHAPES:
        for kind, shape in {"row": [columns], "column": [rows, 1], "scalar": []}.items():
            sample = (tf.random.uniform([rows, columns]), tf.random.uniform(shape))
            (timing,) = benchmark(add, [sample], tf.add, modes="eager", rtol=0, atol=0, quiet=True)
            result = timing.comparison
            assert result
            times = "".join(f"{seconds * 1e6:>10.1f} us" for seconds in result[:2])
            print(f"{f'{rows} x {columns}':<14}{kind:<8}{times}  {result.verdict(TARGET)}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
