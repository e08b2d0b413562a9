"""Complex tensors as pairs of real numbers, on which every framework's gradient means the same."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing.case import Case, Function
from tfop.testing.compare import Array


def complex_among(arrays: Sequence[Array], variables: Collection[int] = ()) -> list[int]:
    """A variable must reach the op as it is, so it cannot be made from a pair."""
    return [at for at, x in enumerate(arrays) if x.dtype.kind == "c" and at not in variables]


def as_pairs(arrays: Sequence[Array], variables: Collection[int] = ()) -> list[Array]:
    """Each complex array gets a last axis, with the real and the imaginary part."""
    paired = complex_among(arrays, variables)
    return [np.stack([x.real, x.imag], -1) if at in paired else x for at, x in enumerate(arrays)]


def over_pairs(call: Function, paired: list[int]) -> Function:
    """Takes a pair for each input in `paired`, and gives one for each complex output."""

    def real_call(*tensors: Any) -> list[tf.Tensor]:
        inputs = [
            tf.complex(x[..., 0], x[..., 1]) if at in paired else x for at, x in enumerate(tensors)
        ]
        return [
            tf.stack([tf.math.real(y), tf.math.imag(y)], -1) if y.dtype.is_complex else y
            for y in call(*inputs)
        ]

    return real_call


def real_case(case: Case) -> Case:
    variables = case.roles.variables
    paired = complex_among(case.inputs, variables)
    if not (paired or complex_among(case.outputs)):
        return case
    sample = case.roles.arguments(as_pairs(case.inputs, variables))
    return Case(over_pairs(case.call, paired), sample, None, case.tolerance, case.roles.wrt)
