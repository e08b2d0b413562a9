"""Comparing outputs, and saying where they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfop.testing.report import Failure, Mismatch

Array = NDArray[Any]

OP_AND_REFERENCE = ("from the op", "from the reference")

_RTOL = {
    "bfloat16": 2e-2,
    "float16": 2e-3,
    "float32": 1e-5,
    "float64": 1e-9,
    "complex64": 1e-5,
    "complex128": 1e-9,
}
EPSILON = {
    "bfloat16": 8e-3,
    "float16": 1e-3,
    "float32": 1.2e-7,
    "float64": 2.3e-16,
    "complex64": 1.2e-7,
    "complex128": 2.3e-16,
}
_KINDS = {"b": "bools", "c": "complex numbers", "f": "floats"} | dict.fromkeys("SUT", "strings")


def is_float(array: Array) -> bool:
    return "float" in array.dtype.name and array.dtype.name in _RTOL


def are_finite(arrays: Sequence[Array]) -> bool:
    return all(np.isfinite(array).all() for array in arrays if array.dtype.name in _RTOL)


def kind_of(array: Array) -> str:
    if array.dtype.kind == "O":
        first = array.flat[0] if array.size else b""
        return (
            "strings"
            if isinstance(first, bytes | str)
            else _KINDS.get(np.asarray(first).dtype.kind, "integers")
        )
    # bfloat16 and its like are of no kind that NumPy knows.
    return "floats" if "float" in array.dtype.name else _KINDS.get(array.dtype.kind, "integers")


def check_kinds(actual: Sequence[Array], expected: Sequence[Array]) -> None:
    """Widths may differ, as NumPy widens freely. So may empty arrays, which it makes floats."""
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
        if wanted.size and kind_of(got) != kind_of(wanted):
            raise Failure(
                f"Output {number} holds {kind_of(got)} ({got.dtype}), but the reference gives "
                f"{kind_of(wanted)} ({wanted.dtype}). Mend the op's output type, or convert the "
                "reference's result."
            )


def _as_bytes(array: Array) -> Array:
    """TensorFlow holds strings as bytes."""
    if kind_of(array) != "strings":
        return array
    encoded = np.empty(array.size, object)
    encoded[:] = [x.encode() if isinstance(x, str) else x for x in array.ravel().tolist()]
    return encoded.reshape(array.shape)


def widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def differs(first: Array, second: Array) -> Array:
    """Compares element by element, with NaN equal to NaN."""
    first, second = _as_bytes(first), _as_bytes(second)
    if not (unequal := np.asarray(first != second)).any():
        return unequal
    return np.asarray(unequal & ((first == first) | (second == second)))


def first_index(mask: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(mask), mask.shape)))


@dataclass(frozen=True)
class Tolerance:
    """None takes a default that suits the dtype, times `slack`."""

    rtol: float | None = None
    atol: float | None = None
    slack: float = 1

    def mismatches(self, actual: Array, expected: Array) -> Array:
        if actual.dtype.name not in _RTOL or self.slack == 0:
            return differs(actual, expected)
        if actual.dtype == expected.dtype and np.array_equal(actual, expected):
            return np.zeros(actual.shape, bool)  # This is the usual case, and far quicker.
        rtol = self.slack * _RTOL[actual.dtype.name] if self.rtol is None else self.rtol
        # A reference in a wider dtype may overflow or underflow later.
        rounded = expected.astype(actual.dtype) if is_float(expected) else expected
        actual, expected = widened(actual), widened(rounded)
        # A sum that cancels has the rounding error of a typical element.
        sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
        typical = np.median(sizes) if sizes.size else 1
        atol = rtol * typical if self.atol is None else self.atol
        return np.asarray(~np.isclose(actual, expected, rtol, atol, equal_nan=True))

    def check(
        self,
        actual: Sequence[Array],
        expected: Sequence[Array],
        names: tuple[str, str],
        advice: str = "",
        noun: str = "Output",
    ) -> None:
        """Raises a Mismatch if they differ. `names` says where each is from, as in "on a GPU"."""
        if problem := self._problem(actual, expected, names, noun):
            raise Mismatch(f"{problem}\n{advice}".strip())

    def agree(self, actual: Sequence[Array], expected: Sequence[Array]) -> bool:
        return not self._problem(actual, expected, ("", ""), "")

    def _problem(
        self, actual: Sequence[Array], expected: Sequence[Array], names: tuple[str, str], noun: str
    ) -> str:
        def both(first: object, second: object) -> str:
            return f"{first!s} {names[0]}, but {second!s} {names[1]}"

        if len(actual) != len(expected):
            return f"The number of outputs is {both(len(actual), len(expected))}."
        for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
            if got.shape != wanted.shape:
                return f"{noun} {number} has the shape {both([*got.shape], [*wanted.shape])}."
            if (wrong := self.mismatches(got, wanted)).any():
                at = first_index(wrong)
                return (
                    f"{noun} {number} at {list(at)} is {both(got[at], wanted[at])}. "
                    f"{wrong.sum()} of {wrong.size} elements differ."
                )
        return ""


EXACT = Tolerance(slack=0)
