"""Reads the arguments of check_op and of benchmark, and explains those that are wrong."""

from __future__ import annotations

import numbers
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing.case import is_array
from tfop.testing.checks import CALL, CHECKS
from tfop.testing.states import is_state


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
        if is_state(value):
            return type(value).__name__
        if is_array(value) and not isinstance(value, np.ndarray):
            return f"{value.dtype.name}{list(value.shape)}"
        return f"{value.dtype}{list(value.shape)}" if is_array(value) else reprlib.repr(value)

    return f"({', '.join(map(one, sample))})"


def check_names(names: Iterable[str], argument: str) -> set[str]:
    found = {names} if isinstance(names, str) else set(names)
    if unknown := sorted(map(repr, found - {CALL, *CHECKS})):
        raise ValueError(f"{argument} holds {', '.join(unknown)}. Use: {', '.join(CHECKS)}.")
    return found


def check_device(device: str | None) -> None:
    if device is not None:
        # For a device that is missing, TensorFlow would silently use the CPU.
        present = [each.name for each in tf.config.list_logical_devices()]
        wanted = tf.DeviceSpec.from_string(device)
        if f"/device:{wanted.device_type}:{wanted.device_index or 0}" not in present:
            raise ValueError(f"There is no device {device!r}. Use: {', '.join(present)}.")


def wrt_positions(wrt: Iterable[int] | None) -> frozenset[int] | None:
    if wrt is None:
        return None
    listed = list(wrt) if isinstance(wrt, Iterable) and not isinstance(wrt, str | bytes) else [None]
    if any(isinstance(at, bool) or not isinstance(at, numbers.Integral) for at in listed):
        raise TypeError(f"wrt is {wrt!r}, but it must list the numbers of inputs, as in wrt=[0].")
    if not listed:
        raise ValueError(
            'wrt is empty. To check no gradient, pass skip=["gradient", "second_gradient"].'
        )
    return frozenset(int(at) for at in listed if at is not None)


def check_wrt_against_inputs(wrt: frozenset[int], dtypes_of_samples: list[list[str]]) -> None:
    """An input need not be a float in every sample, as one call may cover integers too."""
    for at in sorted(wrt):
        dtypes = [each[at] for each in dtypes_of_samples if 0 <= at < len(each)]
        if not dtypes:
            longest = max(dtypes_of_samples, key=len)
            listed = ", ".join(f"{number} ({dtype})" for number, dtype in enumerate(longest))
            raise ValueError(
                f"wrt holds {at}, but the inputs are: {listed or 'none'}. Count from 0, and count "
                "only a sample's arrays, tensors and variables."
            )
        if not any("float" in dtype or "complex" in dtype for dtype in dtypes):
            raise ValueError(
                f"wrt holds {at}, but that input is {dtypes[0]}, and only floating-point and "
                "complex inputs are differentiated. Take it out."
            )
