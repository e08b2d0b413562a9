"""Runs one check on one sample, in the process that takes the risk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from tfop.testing import guards, memory_fill, pickling, sanitizers
from tfop.testing.builds import imported_builds
from tfop.testing.case import Case, Function
from tfop.testing.checks import (
    CALL,
    claims,
    empty,
    gpu,
    gradients,
    in_jax,
    kernels,
    large,
    lite,
    memory,
    modes,
    repetition,
    shapes,
    state,
)
from tfop.testing.checks.in_torch import TorchCheck
from tfop.testing.checks.saved_model import SavedModelCheck
from tfop.testing.checks.threads import ThreadsCheck
from tfop.testing.compare import Array, Tolerance
from tfop.testing.input_roles import dtype_of
from tfop.testing.report import Failure, Mismatch, Skip, Status

if TYPE_CHECKING:
    from tfop.testing.checks.bounds import Bounds

# It needs `install_guards` first, and leaves the process fit for nothing else.
BOUNDS = "bounds"


@contextmanager
def _surroundings() -> Iterator[None]:
    # With one fill throughout, an unwritten output fails the same checks on every run.
    with memory_fill.filled_with(memory_fill.FILLS[0]), tf.device("CPU"), np.errstate(all="ignore"):
        yield


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"


class Runner:
    def __init__(
        self,
        op: Function,
        samples: list[Sequence[Any]],
        *,
        reference: Function | None,
        tolerance: Tolerance,
        wrt: frozenset[int] | None,
        device: str | None,
        timeout: float,
    ) -> None:
        self._new_case = partial(Case, op, reference=reference, tolerance=tolerance, wrt=wrt)
        self._samples = samples
        self._device = device
        self._builds = imported_builds()
        self._saved_model = SavedModelCheck(timeout)
        self._threads = ThreadsCheck(timeout)
        self._torch = TorchCheck(self._builds, timeout)
        self._bounds: Bounds | None = None
        self._cases: dict[int, Case] = {}

    def _check(self, name: str, index: int) -> Callable[[Case], str | None]:
        checks: dict[str, Callable[[Case], str | None]] = {
            CALL: _call,
            "values": modes.values,
            "large": large.large,
            "function": modes.function,
            "shapes": shapes.shapes,
            "inputs_unchanged": memory.inputs_unchanged,
            "outputs_written": memory.outputs_written,
            BOUNDS: self._check_bounds,
            "repeatable": repetition.repeatable,
            "threads": partial(self._threads.check, index=index),
            "concurrent": repetition.concurrent,
            "state": state.state,
            "empty": empty.empty,
            "gradient": gradients.gradient,
            "second_gradient": gradients.second_gradient,
            "dtypes": kernels.dtypes,
            "gpu": partial(gpu.gpu, device=self._device),
            "saved_model": self._saved_model.check,
            "xla": modes.xla,
            "vectorized_map": modes.vectorized_map,
            "claims": claims.claims,
            "jax": partial(in_jax.in_jax, builds=self._builds),
            "lite": partial(lite.lite, builds=self._builds),
            "torch": self._torch.check,
        }
        return checks[name]

    def _case(self, index: int) -> Case:
        if index not in self._cases:
            self._cases[index] = self._new_case(self._samples[index])
        return self._cases[index]

    def run(self, name: str, index: int) -> tuple[Status, str]:
        with _surroundings():
            try:
                case = self._case(index)
                if name != BOUNDS:  # That one watches even the first call.
                    _call(case)
                try:
                    return "passed", self._check(name, index)(case) or ""
                except Mismatch:
                    case.skip_if_meant_to_vary()
                    raise
            except Skip as reason:
                return "skipped", str(reason)
            except Failure as fault:
                return "failed", str(fault)
            except pickling.CloudpickleMissing:
                raise
            except Exception as error:
                return "failed", _describe(error)

    def input_dtypes(self, index: int) -> list[str]:
        with _surroundings():
            return [dtype_of(array).name for array in self._case(index).inputs]

    def run_unsplit(self, index: int, inputs: list[Array]) -> list[Array] | str:
        """Serves the check `threads`. Returns the outputs, or the error."""
        with _surroundings():
            try:
                return self._threads.run_unsplit(self._case(index), inputs)
            except Exception as error:
                return _describe(error)

    def install_guards(self) -> str | None:
        """Returns the reason, if it cannot."""
        from tfop.testing.checks.bounds import Bounds  # Only Linux can import it.

        if sanitizer := sanitizers.owner_of_memory():
            return f"{sanitizer} owns the memory, and the guards would hide faults from it."
        with _surroundings():
            try:
                self._bounds = Bounds()
            except guards.Unavailable as reason:
                return f"Guard pages do not work here: {reason}."
        return None

    def guards_have_room(self) -> bool:
        return bool(self._bounds and self._bounds.has_room_for_a_sample)

    def _check_bounds(self, case: Case) -> str | None:
        if not self._bounds:
            raise Skip("It needs a process of its own, and so isolate=True.")
        return self._bounds.check(case)

    def close(self) -> None:
        self._saved_model.worker.close()
        self._threads.worker.close()
        self._torch.close()


def _call(case: Case) -> None:
    if not case.outputs:
        raise Failure("It returned no tensor. Return the op's outputs.")
