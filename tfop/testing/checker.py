"""check_op: its arguments, and the order of its work."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import pickling
from tfop.testing.case import is_array
from tfop.testing.checks import CHECKS
from tfop.testing.compare import Tolerance
from tfop.testing.report import CheckFailed, Report, Result, Status
from tfop.testing.runner import CALL, Runner
from tfop.testing.worker import Died, Worker


def check_op(
    op: Callable[..., Any],
    samples: Iterable[tuple[Any, ...]],
    reference: Callable[..., Any] | None = None,
    *,
    checks: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    require: Iterable[str] = (),
    rtol: float | None = None,
    atol: float | None = None,
    device: str | None = None,
    timeout: float = 120,
    isolate: bool = True,
) -> Report:
    """Checks that an op behaves as TensorFlow expects. docs/how-to/testing.md lists the checks.

    Args:
      op: A callable that returns tensors.
      samples: Tuples of its arguments. Arrays and tensors are inputs, and so is a list of numbers
        where the op takes a tensor. Anything else is passed as it is.
      reference: Takes the same arguments, with NumPy arrays for inputs, and returns the outputs.
      checks: The checks to run. By default, all of `CHECKS`.
      skip: Checks to leave out.
      require: Checks that must apply, and that fail where they would be skipped.
      rtol: The relative tolerance. By default, one that suits the dtype.
      atol: The absolute tolerance. By default, `rtol` times the size of a typical element.
      device: What the check `gpu` compares with the CPU. By default, the first GPU.
      timeout: The seconds that one check may take on one sample.
      isolate: Whether the op runs in another process. False suits a debugger, but then a crash
        or a hang reaches the caller.

    Returns:
      The result of each check.

    Raises:
      AssertionError: A check failed. The error's `report` has all the results.
      ImportError: Something must go to another process, and cloudpickle is not installed.
    """
    if not callable(op) or not (reference is None or callable(reference)):
        raise TypeError("op and reference must be callables: pass my_op, and not my_op(x).")
    listed = _listed(samples)
    required = _names(require, "require")
    chosen = _names(CHECKS if checks is None else checks, "checks") | required
    left_out = _names(skip, "skip")
    if CALL in left_out:
        raise ValueError(f"skip holds {CALL!r}, which the other checks need. Take it out.")
    if not chosen - left_out or required & left_out:
        raise ValueError("checks and skip leave nothing to run, or skip has a required check.")
    _check_device(device)

    runner = Runner(op, listed, reference, Tolerance(rtol, atol), device, timeout)
    place = _Isolated(runner, timeout) if isolate else runner
    try:
        first = _run_check(place.run, CALL, len(listed))
        results = [first]
        for name in (name for name in CHECKS if name in chosen):
            if first.status == "failed":
                result = Result(name, "skipped", "A plain call fails.")
            elif name in left_out:
                result = Result(name, "skipped", "It is in skip.")
            else:
                result = _run_check(place.run, name, len(listed))
                if result.status == "skipped" and name in required:
                    result = Result(name, "failed", f"It is required. {result.detail}")
            results.append(result)
    finally:
        place.close()

    report = Report(getattr(op, "__name__", "op"), list(map(_describe, listed)), results)
    if report.failed:
        raise CheckFailed(report)
    return report


def _listed(samples: Iterable[tuple[Any, ...]]) -> list[Sequence[Any]]:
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


def _names(names: Iterable[str], argument: str) -> set[str]:
    found = {names} if isinstance(names, str) else set(names)
    if unknown := sorted(map(repr, found - {CALL, *CHECKS})):
        raise ValueError(f"{argument} holds {', '.join(unknown)}. Use: {', '.join(CHECKS)}.")
    return found


def _check_device(device: str | None) -> None:
    if device is not None:
        # TensorFlow would silently use the CPU.
        present = [each.name for each in tf.config.list_logical_devices()]
        wanted = tf.DeviceSpec.from_string(device)
        if f"/device:{wanted.device_type}:{wanted.device_index or 0}" not in present:
            raise ValueError(f"There is no device {device!r}. Use: {', '.join(present)}.")


def _describe(sample: Sequence[Any]) -> str:
    def one(value: Any) -> str:
        if is_array(value) and not isinstance(value, np.ndarray):
            return f"{value.dtype.name}{list(value.shape)}"
        return f"{value.dtype}{list(value.shape)}" if is_array(value) else reprlib.repr(value)

    return f"({', '.join(map(one, sample))})"


def _run_check(run: Callable[[str, int], tuple[Status, str]], name: str, count: int) -> Result:
    details: dict[Status, list[str]] = {"passed": [], "skipped": []}
    for index in range(count):
        status, detail = run(name, index)
        if status == "failed":
            return Result(name, status, detail, index)
        details[status].append(detail)
    passed, skipped = details["passed"], details["skipped"]
    if not passed:
        return Result(name, "skipped", " ".join(dict.fromkeys(skipped)))
    if skipped:
        passed.append(f"Skipped on {len(skipped)} of {count} samples: {skipped[0]}")
    return Result(name, "passed", " ".join(dict.fromkeys(filter(None, passed))))


class _Isolated:
    """A Runner in another process, which starts again after a crash."""

    def __init__(self, runner: Runner, timeout: float) -> None:
        try:
            self._payload = pickling.dumps(runner)
        except pickling.CloudpickleMissing:
            raise
        except Exception as error:
            raise TypeError(
                "check_op runs the op in another process, but the op, the reference or a sample "
                f"refers to something that cannot be sent there ({error}). Refer only to what "
                "the op needs, and not to a test's `self`. Or pass isolate=False."
            ) from None
        self._timeout = timeout
        self._worker: Worker | None = None

    def run(self, name: str, index: int) -> tuple[Status, str]:
        try:
            self._worker = self._worker or Worker(self._payload)
            status, detail = self._worker.call("run", name, index, timeout=self._timeout)
        except Died as error:
            self.close()
            return "failed", str(error)
        return status, detail

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None
