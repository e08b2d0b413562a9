"""Declared dtypes against registered kernels."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tfop.testing.case import Case
from tfop.testing.graphs import kernels_of
from tfop.testing.report import Failure, Skip


def _serves(kernel: Any, attr: str, dtype: int) -> bool:
    limits = (limit for limit in kernel.constraint if limit.name == attr)
    return all(dtype in limit.allowed_values.list.type for limit in limits)


def has_kernel(node: Any, device: str) -> bool:
    """Says whether a kernel takes the dtypes of this NodeDef."""
    chosen = {name: value.type for name, value in node.attr.items() if value.type}
    return any(
        all(_serves(kernel, *each) for each in chosen.items())
        for kernel in kernels_of(node.op, device)
    )


def dtypes(case: Case) -> None:
    if not case.op_names:
        raise Skip("It calls only TensorFlow's own ops.")
    for op in case.op_names:
        device = "CPU" if kernels_of(op, "CPU") else "GPU"
        registered = kernels_of(op, device)
        for attr in op_def_registry.get(op).attr:
            missing = [
                tf.as_dtype(dtype).name
                for dtype in attr.allowed_values.list.type
                if not any(_serves(kernel, attr.name, dtype) for kernel in registered)
            ]
            if missing:
                raise Failure(
                    f"{op} allows {attr.name} = {', '.join(missing)}, but has no {device} kernel "
                    "for that. Register one, or remove it from the op's definition."
                )
