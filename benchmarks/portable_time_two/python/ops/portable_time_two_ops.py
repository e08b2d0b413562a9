"""The wrapper has as many layers as that of time_two, so that only the kernels differ."""

import tensorflow as tf

from ._op_loader import load_ops

_ops = load_ops("portable_time_two")


def time_two(x: tf.types.experimental.TensorLike, name: str | None = None) -> tf.Tensor:
    return _ops.portable_time_two(x, name=name)
