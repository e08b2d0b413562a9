"""What a kernel writes: all of its outputs, and none of its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tfop.testing import memory_fill
from tfop.testing.case import Case, Function, to_arrays
from tfop.testing.compare import EXACT, Array, differs, first_index
from tfop.testing.report import Failure, Mismatch, Skip


def inputs_unchanged(case: Case) -> None:
    if not case.inputs:
        raise Skip("The sample has no tensor.")
    check_unchanged(case, case.roles.arguments(case.inputs), case.call)


def check_unchanged(case: Case, tensors: Sequence[Any], call: Function) -> None:
    """`tensors` hold the sample's inputs."""
    call(*tensors)
    advice = "Other ops may hold that buffer. To work in place, ask TensorFlow to forward it."
    names = ("after the call", "before it")
    # A variable is there to be changed.
    after = [
        case.inputs[at] if at in case.roles.variables else array
        for at, array in enumerate(to_arrays(tensors))
    ]
    try:
        EXACT.check(after, case.inputs, names, advice, "Input")
    except Mismatch as error:  # Not even a random op may do this.
        raise Failure(str(error)) from None


def outputs_written(case: Case) -> None:
    if not all(memory_fill.reaches_tensors(output.nbytes) for output in case.outputs):
        raise Skip("New tensors cannot be filled here. That needs glibc's malloc and isolate=True.")
    check_written(case, case.inputs)


def check_written(case: Case, inputs: Sequence[Array]) -> None:
    runs = []
    for fill in memory_fill.FILLS * 2:
        with memory_fill.filled_with(fill):
            runs.append(case.run(inputs))
    for index, (a, b, a_again, b_again) in enumerate(zip(*runs, strict=True)):
        if len({a.shape, b.shape, a_again.shape, b_again.shape}) > 1:
            continue
        # A result that changes by itself is for the check `repeatable`.
        changes = differs(a, a_again) | differs(b, b_again)
        unwritten = differs(a, b) & ~changes
        if unwritten.any() and (changes.any() or case.excuse_to_vary(inputs)):
            # Chance can make that pattern too, but hardly the fills themselves.
            for output, fill in zip((a, b), memory_fill.FILLS, strict=True):
                unwritten &= memory_fill.still_holds(output, fill)
        if unwritten.any():
            raise Failure(
                f"{unwritten.sum()} of the {a.size} elements of output {index}, first "
                f"{list(first_index(unwritten))}, depend on what the memory held before. A new "
                "tensor is not zeroed, so write each element."
            )
