"""What a portable op's declaration claims with .batched, .summed and .elementwise.

The frameworks rely on those claims without a look, for the op and for the op of its gradient.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing.case import Case, to_arrays
from tfop.testing.checks.modes import SLACK_ELSEWHERE
from tfop.testing.compare import Array, Tolerance, widened
from tfop.testing.op_calls import PortableCall, portable_calls
from tfop.testing.report import Mismatch, Skip

# An op refuses a shape with one of these. The runtime then does without the claim.
_REFUSALS = (tf.errors.InvalidArgumentError, ValueError)
_MOST_CALLS_OF_AN_OP = 2
_MOST_ROWS_ALONE = 3


class _Call:
    """One call, whose input tensors can be replaced."""

    def __init__(self, call: PortableCall, tolerance: Tolerance) -> None:
        self.definition, self._result, self._tolerance = call.definition, call.run_on, tolerance
        pairs = call.tensors()
        self.inputs, self.is_batched = [x for _, x in pairs], [x.is_batched for x, _ in pairs]
        result = self._result(self.inputs)
        results = result if len(self.definition.outputs) > 1 else [result]
        outputs = zip(self.definition.outputs, results, strict=True)
        self.is_summed = [y.is_summed for y, value in outputs for _ in _items(y, value)]

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        return to_arrays(self._result(inputs))

    def mapped(self, inputs: Sequence[Array]) -> list[Array]:
        def for_one_row(row: dict[int, tf.Tensor]) -> Any:
            return self._result([row.get(at, x) for at, x in enumerate(inputs)])

        rows = {at: tf.constant(x) for at, x in enumerate(inputs) if self.is_batched[at]}
        return to_arrays(tf.vectorized_map(for_one_row, rows))

    def changed(self, inputs: Sequence[Array], change: Callable[[Array], Any]) -> list[Array]:
        pairs = zip(inputs, self.is_batched, strict=True)
        return [np.asarray(change(x), x.dtype) if yes else x for x, yes in pairs]

    def compare(self, found: list[Array], whole: list[Array], how: str, advice: str) -> None:
        shapes = [list(each.shape) for each in whole]
        try:
            self._tolerance.check(found, whole, (how, "from one call"), advice)
        except Mismatch as error:
            claim = "elementwise" if self.definition.is_elementwise else "batched"
            message = f"{self.definition.declared_name} is declared {claim}, but is not"
            raise Mismatch(f"{message} for outputs of the shapes {shapes}. {error}") from None


def _items(argument: Any, value: Any) -> list[Any]:
    return list(value) if argument.length_attr else [value]


def _joined(parts: Sequence[Array], is_summed: bool) -> Array:
    if not is_summed:
        return np.concatenate([np.atleast_1d(part) for part in parts])
    is_whole_number = parts[0].dtype.kind in "iub"
    total = np.sum(parts if is_whole_number else list(map(widened, parts)), 0)
    return np.asarray(total).astype(parts[0].dtype)


def _check_parts(call: _Call, inputs: list[Array], rows: int) -> None:
    """Each device gets a part of the rows."""
    whole = call.run(inputs)
    for cut in sorted({1, rows // 2}):
        parts = (call.changed(inputs, lambda x, at=at: x[at]) for at in np.s_[:cut, cut:])  # type: ignore[misc]
        outputs = zip(*map(call.run, parts), call.is_summed, strict=True)
        found = [_joined([first, second], is_summed) for first, second, is_summed in outputs]
        advice = (
            "A row must depend neither on other rows nor on its place, and each output in "
            ".summed(...) must be the sum of the rows' own. Mend the kernel, or drop the claim."
        )
        call.compare(found, whole, f"from the rows before {cut} and the rest, apart", advice)


def _check_mapped(call: _Call, inputs: list[Array], rows: int) -> None:
    """The op may take a row alone too, and then vectorized_map joins such rows."""
    inputs = call.changed(inputs, lambda x: x[:_MOST_ROWS_ALONE])
    alone = (call.changed(inputs, lambda x, at=at: x[at]) for at in range(rows)[:_MOST_ROWS_ALONE])  # type: ignore[misc]
    found = [np.stack(each) for each in zip(*map(call.run, alone), strict=True)]
    advice = (
        "The op also takes inputs with one axis less, whose first axis is no batch. Have its shape "
        "rule refuse those, or drop the claim."
    )
    call.compare(found, call.mapped(inputs), "row by row", advice)


def _check_batched(call: _Call) -> bool:
    """Tries each rank from the sample's down, as far as the op takes it."""
    inputs, tried = call.inputs, False
    with suppress(*_REFUSALS):
        while True:
            batches = [x for x, yes in zip(inputs, call.is_batched, strict=True) if yes]
            if any(not x.ndim or len(x) != len(batches[0]) or not len(x) for x in batches):
                break
            rows, is_vector = len(batches[0]), all(x.ndim == 1 for x in batches)
            if rows > 1 and not (is_vector and _takes_a_batch_of(call, inputs)):
                _check_parts(call, inputs, rows)
                tried = True
            if rows > 1:
                _check_mapped(call, inputs, rows)
            inputs = call.changed(inputs, lambda x: x[0])
    return tried


def _takes_a_batch_of(call: _Call, inputs: list[Array]) -> bool:
    """If it does, a vector is a single row."""
    try:
        found = call.run(call.changed(inputs, lambda x: x[None]))
    except _REFUSALS:
        return False
    pairs = zip(found, call.run(inputs), call.is_summed, strict=True)
    return all(is_summed or y.shape == (1, *row.shape) for y, row, is_summed in pairs)


def _check_elementwise(call: _Call) -> bool:
    advice = (
        "Each element of each output must depend only on the inputs' elements at its place. Mend "
        "the kernel, or drop the claim."
    )
    whole, tried = call.run(call.inputs), False
    with suppress(*_REFUSALS):
        spread = np.broadcast_arrays(*call.inputs)
        shape, size = spread[0].shape, spread[0].size
        # An input of one element stays, as the op may insist on a scalar.
        pairs = list(zip(call.inputs, spread, strict=True))
        order = np.random.default_rng(0).permutation(size)
        for places in (order, order[:1], order[: size // 2]) if size > 1 else ():
            found = call.run([x if x.ndim == 0 else each.ravel()[places] for x, each in pairs])
            expected = [y.ravel()[places] if y.shape == shape else y for y in whole]
            call.compare(found, expected, "from the elements in another order", advice)
            tried = True
    return tried


def _with_gradient(case: Case) -> None:
    inputs = case.roles.arguments(case.inputs)
    sources = [inputs[at] for at in case.roles.differentiated(case.inputs)]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = [y for y in case.call(*inputs) if y.dtype.is_floating or y.dtype.is_complex]
    rng = np.random.default_rng(0)
    weights = [tf.cast(np.asarray(rng.uniform(0.5, 1.5, y.shape)), y.dtype) for y in outputs]
    if outputs and sources:
        with suppress(LookupError):  # An op has no gradient.
            tape.gradient(outputs, sources, weights)


def claims(case: Case) -> str:
    by_op: dict[str, list[PortableCall]] = {}
    for call in portable_calls(lambda: _with_gradient(case)):
        if call.definition.has_rows:
            by_op.setdefault(call.definition.declared_name, []).append(call)
    if not by_op:
        raise Skip("No op of it is declared batched or elementwise.")
    tolerance, tried = replace(case.tolerance, slack=SLACK_ELSEWHERE), []
    for op, calls in by_op.items():
        check = _check_elementwise if calls[0].definition.is_elementwise else _check_batched
        if sum(check(_Call(each, tolerance)) for each in calls[:_MOST_CALLS_OF_AN_OP]):
            tried.append(op)
    if not tried:
        raise Skip("It needs a sample with several rows.")
    return f"Those of {', '.join(tried)} hold."
