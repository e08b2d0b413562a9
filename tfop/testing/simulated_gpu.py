"""Places ops in a process that has the simulated GPU, where TensorFlow's own cannot run."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import unittest
from collections.abc import Callable
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import op_def_registry

from tfop.testing import graphs

_CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


def is_on() -> bool:
    return bool(os.environ.get("TFOP_SIMULATED_GPU"))


def _names_a_device(name: str) -> bool:
    return "device:" in name


def _is_for_the_gpu(op: str) -> bool:
    # The call of a tf.function looks custom, but has no definition.
    is_custom = graphs.is_custom(op) and op_def_registry.get(op) is not None
    return is_custom and bool(graphs.kernels_of(op, "GPU"))


def _placing_fast_path(execute: Callable[..., Any]) -> Callable[..., Any]:
    def placed(eager: Any, op: str, *arguments: Any) -> Any:
        if _names_a_device(eager.device_name) or _is_for_the_gpu(op):
            return execute(eager, op, *arguments)
        with eager.device(_CPU):
            return execute(eager, op, *arguments)

    return placed


def _placing_slow_path(execute: Callable[..., Any]) -> Callable[..., Any]:
    def placed(handle: Any, device: str, op: str | bytes, *arguments: Any) -> Any:
        keeps_device = _names_a_device(device) or _is_for_the_gpu(os.fsdecode(op))
        return execute(handle, device if keeps_device else _CPU, op, *arguments)

    return placed


def _placing_nodes(apply_scopes: Callable[[tf.Graph, tf.Operation], None]) -> Callable[..., None]:
    def placed(graph: tf.Graph, node: tf.Operation) -> None:
        apply_scopes(graph, node)
        if _names_a_device(node.device) or _names_a_device(context.context().device_name):
            return
        if _is_for_the_gpu(node.type):
            node._set_device("/device:GPU:0")
        elif not graph.building_function:  # A function's nodes follow its call.
            node._set_device("/device:CPU:0")

    return placed


def settle() -> None:
    """Runs the work that nothing has waited for, so that its faults show."""
    if is_on():
        ctypes.CDLL("libtfop_simulated_gpu.so").tfop_simulated_settle()


def show_failures_at_once() -> None:
    """unittest keeps them for the end, which a fault in a later test never lets it reach."""
    run = unittest.TestCase.run

    def showing_run(case: unittest.TestCase, *args: Any, **kwargs: Any) -> Any:
        result = run(case, *args, **kwargs)
        if isinstance(result, unittest.TestResult):  # pytest passes an object of its own.
            for failed, report in result.failures + result.errors:
                if failed is case:
                    print(report, file=sys.stderr, flush=True)
        return result

    unittest.TestCase.run = showing_run  # type: ignore[assignment, method-assign]


@cache
def place_ops() -> None:
    """From now on, only custom ops go to the GPU by themselves. tf.device still holds.

    It does nothing in a process that lacks the simulated GPU.
    """
    if not is_on():
        return
    if not tf.test.is_built_with_cuda():
        raise SystemExit(
            "error: this TensorFlow is built without CUDA, so it cannot see the simulated GPU. "
            "Use the package tensorflow, and not tensorflow-cpu."
        )
    pywrap_tfe.TFE_Py_FastPathExecute = _placing_fast_path(pywrap_tfe.TFE_Py_FastPathExecute)
    pywrap_tfe.TFE_Py_Execute = _placing_slow_path(pywrap_tfe.TFE_Py_Execute)
    tf.Graph._apply_device_functions = _placing_nodes(tf.Graph._apply_device_functions)
    atexit.register(settle)
