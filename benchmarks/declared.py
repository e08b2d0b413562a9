"""What a declaration gives: one call for a batch, fast 16-bit floats, and a cheap function."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import tensorflow as tf

import tfop
from benchmarks import PROJECT
from benchmarks.time_two import prepare_tensorflow
from tfop.base.errors import exit_status
from tfop.build.building import build_in_place
from tfop.project.settings import Settings
from tfop.testing.timing import calibrate, compare

Function = Callable[..., Any]
SHAPES = ((64, 256), (4096, 1024))
SCALE = """
#include "portable/op.h"
struct Scale {
  float factor = 2;
  static portable::Shape shape(const portable::Shape& x) { return x; }
  template <typename T>
  void compute(portable::Context& context, portable::Input<T> x, portable::Output<T> y) const {
    context.transform(y, [&](T value) { return value * factor; }, x);
  }
};
PORTABLE_OP(portable::Op<Scale>("Scale").types<portable::Floats>().inputs("x").outputs("y")
                .attr("factor", &Scale::factor));
"""


def show(title: str, ours: Callable[[], object], peer: Callable[[], object], target: float) -> None:
    rounds, calls = calibrate([ours, peer])
    result = compare(ours, peer, rounds=min(rounds, 41), calls=calls)
    times = "".join(f"{seconds * 1e6:>10.1f} us" for seconds in result[:2])
    print(f"{title:<44}{times}  {result.verdict(target)}")


def sample(shape: tuple[int, ...], dtype: tf.DType = tf.float32) -> list[tf.Tensor]:
    return [tf.cast(tf.random.normal(each), dtype) for each in (shape, shape[-1:])]


def traced(function: Function, inputs: list[Any], **options: Any) -> Callable[[], object]:
    concrete = tf.function(function, autograph=False, **options).get_concrete_function(*inputs)
    return partial(concrete, *inputs)


def jitted(function: Function, inputs: list[Any]) -> Callable[[], object]:
    compiled, arrays = jax.jit(function), [jax.numpy.asarray(x.numpy()) for x in inputs]
    return lambda: jax.block_until_ready(compiled(*arrays))


def batches(rms_norm: Function) -> None:
    def mapped(x: tf.Tensor, weight: tf.Tensor) -> Any:
        return tf.vectorized_map(lambda row: rms_norm(row, weight), x)

    def batched(x: tf.Tensor, weight: tf.Tensor) -> Any:
        return rms_norm(x, weight)  # A traced function is slow to fill in defaults.

    print("\nThe RMSNorm mapped over rows, against one call on the batch")
    for shape in SHAPES:
        inputs = sample(shape)
        show(f"vectorized_map {shape}", traced(mapped, inputs), traced(batched, inputs), 1.1)
        vmapped = jax.vmap(rms_norm, (0, None))
        show(f"vmap {shape}", jitted(vmapped, inputs), jitted(rms_norm, inputs), 1.1)


def transforms() -> None:
    scale = tfop.load(source=SCALE).scale
    print("\nAn eager transform against tf.multiply")
    for dtype in (tf.float16, tf.bfloat16, tf.float32, tf.float64):
        for shape in SHAPES:
            x, two = sample(shape, dtype)[0], tf.constant(2, dtype)
            show(f"{dtype.name} {shape}", partial(scale, x), partial(tf.multiply, x, two), 1)


def arithmetic(x: Any, weight: Any) -> Any:
    wide = x.astype("float32")
    scale = jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-6)
    return (wide * scale * weight.astype("float32")).astype(x.dtype)


def with_gradients(function: Function, x: Any, weight: Any) -> Any:
    y, backward = jax.vjp(function, x, weight)
    return y, backward(x)


def against_xla(rms_norm: Function) -> None:
    print("\nThe RMSNorm against the same arithmetic, both under jax.jit")
    for dtype in (tf.float16, tf.bfloat16, tf.float32):
        for shape in SHAPES:
            inputs, title = sample(shape, dtype), f"{dtype.name} {shape}"
            show(title, jitted(rms_norm, inputs), jitted(arithmetic, inputs), 0.5)
            ours, peer = (
                jitted(partial(with_gradients, f), inputs) for f in (rms_norm, arithmetic)
            )
            show(f"{title}, with its gradients", ours, peer, 0.5)


def calls(rms_norm: Function, raw: Function) -> None:
    print("\nAn eager call of the function, against the one that TensorFlow writes for the op")
    for shape in ((2, 4), *SHAPES):
        inputs = sample(shape)
        show(str(shape), partial(rms_norm, *inputs), partial(raw, *inputs), 1.15)


def main() -> None:
    op = build_in_place(PROJECT, "rms_norm", Settings(sys.executable))
    sys.path.append(str(op.import_root(PROJECT.root)))
    from rms_norm import rms_norm

    prepare_tensorflow()
    batches(rms_norm)
    transforms()
    against_xla(rms_norm)
    calls(rms_norm, tf.load_op_library(str(PROJECT.root / op.library)).rms_norm)


if __name__ == "__main__":
    sys.exit(exit_status(main))
