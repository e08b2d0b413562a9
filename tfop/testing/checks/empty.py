"""Inputs with no elements. An op may refuse one, but only with a proper error."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tfop.testing.case import Case, naming_shapes, with_shapes
from tfop.testing.checks.memory import check_written
from tfop.testing.compare import OP_AND_REFERENCE, Array
from tfop.testing.report import Failure, Skip

REFUSALS = (
    tf.errors.FailedPreconditionError,
    tf.errors.InvalidArgumentError,
    tf.errors.OutOfRangeError,
    tf.errors.UnimplementedError,
    ValueError,
)


def emptied(inputs: list[Array]) -> Iterator[list[Array]]:
    """Empties each axis, together with that axis of the other inputs that match it."""
    axes = {(axis, size) for array in inputs for axis, size in enumerate(array.shape)}
    for axis, size in sorted(axes):
        yield [
            np.take(array, [], axis) if array.shape[axis : axis + 1] == (size,) else array
            for array in inputs
        ]


def _expected(case: Case, inputs: list[Array]) -> list[Array] | None:
    try:
        return case.quietly_expected(inputs)
    except Exception:  # There is no reference, or it was not written for this.
        return None


def empty(case: Case) -> str | None:
    if not any(array.ndim for array in case.inputs):
        raise Skip("The sample has no tensor with an axis.")
    accepted, wrongly_refused = False, None
    for inputs in emptied(case.inputs):
        about = with_shapes(inputs)
        expected = _expected(case, inputs)
        try:
            with naming_shapes(inputs):
                outputs = case.run(inputs)
                check_written(case, inputs)
                if expected is not None:
                    case.tolerance.check(outputs, expected, OP_AND_REFERENCE)
            accepted = True
        except REFUSALS as error:
            if expected is not None and not wrongly_refused:
                wrongly_refused = f"{about}, the reference has a result, but the op raises: {error}"
        except tf.errors.OpError as error:
            raise Failure(f"{about}: {error}") from None
    if wrongly_refused and not accepted:
        raise Failure(wrongly_refused)
    return None if accepted else "It refuses them with an error."
