"""The argument `samples`, of check_op and of benchmark."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tfop.testing.case import is_array


def list_samples(samples: Iterable[tuple[Any, ...]]) -> list[Sequence[Any]]:
    listed: list[Sequence[Any]] = list(samples)
    if not listed:
        raise ValueError("samples is empty. Give tuples of arguments, such as [(x,), (y,)].")
    for index, sample in enumerate(listed):
        if not isinstance(sample, tuple):
            raise TypeError(
                f"Sample {index} is a {type(sample).__name__}, but each must be a tuple of the "
                "op's arguments. For one argument, write (x,)."
            )
    return listed


def describe_sample(sample: Sequence[Any]) -> str:
    def one(value: Any) -> str:
        if isinstance(value, list | tuple) and any(map(is_array, value)):
            return f"[{', '.join(map(one, value))}]"
        if is_array(value) and not isinstance(value, np.ndarray):
            return f"{value.dtype.name}{list(value.shape)}"
        return f"{value.dtype}{list(value.shape)}" if is_array(value) else reprlib.repr(value)

    return f"({', '.join(map(one, sample))})"
