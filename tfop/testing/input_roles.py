"""What each input of a sample is to the op: a tensor or a variable, differentiated or not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tfop.testing.compare import Array, is_float


def _convertible(array: Array) -> Array:
    # TensorFlow does not know NumPy's StringDType.
    return array.astype(object) if array.dtype.kind == "T" else array


def dtype_of(array: Array) -> tf.DType:
    return tf.as_dtype(_convertible(array).dtype)


def to_tensor(array: Array) -> tf.Tensor:
    """Copies, so that a kernel that writes to its input spoils no later call."""
    return tf.constant(_convertible(array).copy(), dtype_of(array))


@dataclass(frozen=True)
class Roles:
    """Both hold positions among the inputs. With no `wrt`, every float is differentiated."""

    variables: frozenset[int] = frozenset()
    wrt: frozenset[int] | None = None

    def arguments(self, arrays: Sequence[Array]) -> list[Any]:
        """Makes new tensors and variables, so that each call starts from the same state."""
        return self.with_variables(list(map(to_tensor, arrays)))

    def with_variables(self, tensors: Sequence[tf.Tensor]) -> list[Any]:
        return [tf.Variable(x) if at in self.variables else x for at, x in enumerate(tensors)]

    def specs(self, arrays: Sequence[Array], shapes: Sequence[Any] | None = None) -> list[Any]:
        """Returns what to trace with. A variable keeps its shape."""
        shapes = [array.shape for array in arrays] if shapes is None else shapes
        return [
            tf.Variable(to_tensor(x)) if at in self.variables else tf.TensorSpec(shape, dtype_of(x))
            for at, (x, shape) in enumerate(zip(arrays, shapes, strict=True))
        ]

    def differentiated(self, arrays: Sequence[Array]) -> list[int]:
        chosen = range(len(arrays)) if self.wrt is None else self.wrt
        return [at for at, array in enumerate(arrays) if at in chosen and is_float(array)]
