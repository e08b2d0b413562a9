"""Runs one check on one sample, in the process that takes the risk."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import pickling, poison
from tfop.testing.case import Case, Function
from tfop.testing.checks import empty, gradients, kernels, memory, modes, repetition, shapes
from tfop.testing.checks.saved_model import NewProcess
from tfop.testing.compare import Tolerance
from tfop.testing.report import Failure, Skip, Status

# A plain call. The checks mean nothing unless it works.
CALL = "call"
_NEED_NO_STEADY_RESULT = (CALL, "shapes", "inputs_unchanged", "outputs_written", "dtypes")


class Runner:
    def __init__(
        self,
        op: Function,
        samples: list[Sequence[Any]],
        reference: Function | None,
        tolerance: Tolerance,
        device: str | None,
        timeout: float,
    ) -> None:
        self._new_case = partial(Case, op, reference=reference, tolerance=tolerance)
        self._samples = samples
        self._device = device
        self._new_process = NewProcess(timeout)
        self._cases: dict[int, Case] = {}

    def _check(self, name: str) -> Callable[[Case], str | None]:
        checks: dict[str, Callable[[Case], str | None]] = {
            CALL: _call,
            "values": modes.values,
            "function": modes.function,
            "shapes": shapes.shapes,
            "inputs_unchanged": memory.inputs_unchanged,
            "outputs_written": memory.outputs_written,
            "repeatable": repetition.repeatable,
            "concurrent": repetition.concurrent,
            "empty": empty.empty,
            "gradient": gradients.gradient,
            "second_gradient": gradients.second_gradient,
            "dtypes": kernels.dtypes,
            "gpu": partial(modes.gpu, device=self._device),
            "saved_model": self._new_process.check,
            "xla": modes.xla,
            "vectorized_map": modes.vectorized_map,
        }
        return checks[name]

    def run(self, name: str, index: int) -> tuple[Status, str]:
        # With one fill throughout, an unwritten output fails the same checks on every run.
        with poison.poisoned(poison.FILLS[0]), tf.device("CPU"), np.errstate(all="ignore"):
            try:
                if index not in self._cases:
                    self._cases[index] = self._new_case(self._samples[index])
                    _call(self._cases[index])
                return "passed", self._unless_stateful(name, self._cases[index]) or ""
            except Skip as reason:
                return "skipped", str(reason)
            except Failure as fault:
                return "failed", str(fault)
            except pickling.CloudpickleMissing:
                raise
            except Exception as error:
                return "failed", f"{type(error).__name__}: {str(error).strip()}"

    def _unless_stateful(self, name: str, case: Case) -> str | None:
        try:
            return self._check(name)(case)
        except Failure:
            if name not in _NEED_NO_STEADY_RESULT:
                repetition.skip_if_stateful(case)
            raise

    def close(self) -> None:
        self._new_process.close()


def _call(case: Case) -> None:
    if not case.outputs:
        raise Failure("It returned no tensor. Return the op's outputs.")
