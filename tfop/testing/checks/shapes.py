"""Inferred shapes against real ones."""

from __future__ import annotations

from collections.abc import Iterator

from tfop.testing.case import Case
from tfop.testing.report import Failure

Shapes = list[list[int | None] | None]


def _partly_known(case: Case) -> Iterator[Shapes]:
    known: Shapes = [list(array.shape) for array in case.inputs]
    yield known
    for position, array in enumerate(case.inputs):
        for axis in range(array.ndim):
            shape = [None if each == axis else size for each, size in enumerate(array.shape)]
            yield [*known[:position], shape, *known[position + 1 :]]
    yield [[None] * array.ndim for array in case.inputs]
    yield [None] * len(known)


def shapes(case: Case) -> str | None:
    remark = None
    for number, given in enumerate(_partly_known(case)):
        try:
            traced = case.traced(given).structured_outputs
        except Exception as error:
            if None in given and "{{node" not in str(error):  # The wrapper's Python raised it.
                return remark or "The wrapper needs to know the rank."
            raise Failure(f"Tracing with the input shapes {given} fails: {error}") from None
        for index, (inferred, real) in enumerate(zip(traced, case.outputs, strict=True)):
            if not inferred.shape.is_compatible_with(real.shape):
                raise Failure(
                    f"For the input shapes {given}, output {index} is inferred as "
                    f"{inferred.shape.as_list()}, but it is {list(real.shape)}. Mend the shape "
                    "function."
                )
            if number == 0 and inferred.shape.rank is None:
                remark = f"Nothing is inferred about output {index}."
    return remark
