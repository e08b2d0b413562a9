"""check_op: its arguments, and the order of its work."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from tfop.testing import arguments, simulated_gpu
from tfop.testing.checks import CALL, CHECKS
from tfop.testing.compare import Tolerance
from tfop.testing.guards import STRAY_ADVICE
from tfop.testing.isolated import Isolated
from tfop.testing.report import CheckFailed, Report, Result, Status
from tfop.testing.runner import BOUNDS, Runner


def check_op(
    op: Callable[..., Any],
    samples: Iterable[tuple[Any, ...]],
    reference: Callable[..., Any] | None = None,
    *,
    checks: Iterable[str] | None = None,
    skip: Iterable[str] = (),
    require: Iterable[str] = (),
    wrt: Iterable[int] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    device: str | None = None,
    timeout: float = 120,
    isolate: bool = True,
) -> Report:
    """Checks that an op behaves as TensorFlow expects. docs/how-to/testing.md lists the checks.

    Args:
      op: A callable that returns tensors.
      samples: Tuples of its arguments. Arrays, tensors and variables are inputs, and so is a list
        of numbers where the op takes a tensor. Each call gets a copy of a state. Anything else is
        passed as it is.
      reference: Takes the same arguments, with NumPy arrays for inputs, and returns the outputs.
      checks: The checks to run. By default, all of `CHECKS`.
      skip: Checks to leave out.
      require: Checks that must apply, and that fail where they would be skipped.
      wrt: The inputs to differentiate, counted from 0. By default, all floats and complex numbers.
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
    listed = arguments.list_samples(samples)
    required = arguments.check_names(require, "require")
    chosen = arguments.check_names(CHECKS if checks is None else checks, "checks") | required
    left_out = arguments.check_names(skip, "skip")
    if CALL in left_out:
        raise ValueError(f"skip holds {CALL!r}, which the other checks need. Take it out.")
    if not chosen - left_out or required & left_out:
        raise ValueError("checks and skip leave nothing to run, or skip has a required check.")
    simulated_gpu.place_ops()
    arguments.check_device(device)
    sources = arguments.wrt_positions(wrt)

    tolerance = Tolerance(rtol, atol)
    local = Runner(
        op,
        listed,
        reference=reference,
        tolerance=tolerance,
        wrt=sources,
        device=device,
        timeout=timeout,
    )
    isolate = isolate and os.environ.get("TFOP_ISOLATE") != "0"  # gdb sees only one process.
    runner = Isolated(local, timeout) if isolate else local
    try:
        first = _run_check(runner.run, CALL, len(listed))
        results = [first]
        if sources and first.status != "failed":
            dtypes = [runner.input_dtypes(index) for index in range(len(listed))]
            arguments.check_wrt_against_inputs(sources, dtypes)
        for name in (name for name in CHECKS if name in chosen):
            if first.status == "failed":
                result = Result(name, "skipped", "A plain call fails.")
                if name == BOUNDS and name not in left_out and "crashed" in first.detail:
                    result = _stray_access(runner.run, first) or result
            elif name in left_out:
                result = Result(name, "skipped", "It is in skip.")
            else:
                result = _run_check(runner.run, name, len(listed))
                if result.status == "skipped" and name in required:
                    result = Result(name, "failed", f"It is required. {result.detail}")
            results.append(result)
    finally:
        runner.close()

    described = [arguments.describe_sample(sample) for sample in listed]
    report = Report(getattr(op, "__name__", "op"), described, results)
    if report.failed:
        raise CheckFailed(report)
    return report


def _stray_access(run: Callable[[str, int], tuple[Status, str]], call: Result) -> Result | None:
    """Repeats a call that crashes under the guards, since a stray access is a common cause."""
    assert call.sample is not None
    status, detail = run(BOUNDS, call.sample)
    is_named = status == "failed" and STRAY_ADVICE in detail
    return Result(BOUNDS, status, detail, call.sample) if is_named else None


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
