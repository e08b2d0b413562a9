"""The same results from the reference, and in each of TensorFlow's ways to run an op."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import graphs
from tfop.testing.case import Case, Function
from tfop.testing.checks.gradients import Placement, check_same_gradients
from tfop.testing.compare import OP_AND_REFERENCE, Array, check_kinds
from tfop.testing.registrations import batching_rules
from tfop.testing.report import Failure, Mismatch, Skip
from tfop.testing.small_values import check_small_values

# Another device or compiler may add in another order.
SLACK_ELSEWHERE = 10
BATCH = 3


def values(case: Case) -> None:
    try:
        expected = case.expected(case.inputs)
    except Skip:
        raise
    except Exception as error:
        raise Failure(f"The reference raised {type(error).__name__}: {error}") from None
    check_kinds(case.outputs, expected)
    case.tolerance.check(case.outputs, expected, OP_AND_REFERENCE)
    check_small_values(case, case.outputs, expected, (case.run, case.expected), OP_AND_REFERENCE)


def map_tensors(change: Function, inputs: Sequence[Any]) -> list[Any]:
    return [x if isinstance(x, tf.Variable) else change(x) for x in inputs]


def function(case: Case) -> None:
    names = ("in tf.function", "eagerly")
    case.tolerance.check(case.run(through=case.function()), case.outputs, names)

    def on_copies(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return case.call(*map_tensors(lambda x: tf.raw_ops.DeepCopy(x=x), inputs))

    advice = (
        "Only where nothing else holds the input, so an output may share its buffer. Read each "
        "element before you overwrite it, or allocate the output."
    )
    case.tolerance.check(case.run(through=case.function(on_copies)), case.outputs, names, advice)


def _why_not_compiled(message: str) -> str | None:
    if refusal := re.search(r"\S+ cannot run under XLA\. .*?\.(?= )", message):
        return refusal[0]
    if constant := re.search(r"with op (\S+) must be a compile-time constant", message):
        return f"XLA must know an input of {constant[1]} while compiling, and cannot."
    if missing := re.findall(r"No registered '(\S+)' OpKernel for XLA_", message):
        return (
            f"{', '.join(sorted(set(missing)))} has no XLA kernel, so it fails under "
            "jit_compile=True, which Keras uses on a GPU."
        )
    return None


def xla(case: Case) -> None:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\S+ cannot run under XLA")
            check_elsewhere(case, case.function(jit_compile=True), ("under XLA", "eagerly"))
    except tf.errors.OpError as error:
        if reason := _why_not_compiled(error.message):
            raise Skip(f"{reason} See docs/how-to/xla.md.") from None
        raise


def check_elsewhere(
    case: Case, call: Function, names: tuple[str, str], placement: Placement = nullcontext
) -> None:
    """The gradient of `call` runs inside `placement`."""
    tolerance = replace(case.tolerance, slack=SLACK_ELSEWHERE)
    run = partial(case.run, through=call)
    try:
        tolerance.check(outputs := run(), case.outputs, names)
        check_small_values(case, outputs, case.outputs, (run, case.run), names)
    except Mismatch:
        if random := next(filter(graphs.is_stateless_random, case.all_ops), None):
            raise Skip(f"{random} may choose another generator {names[0]}.") from None
        raise
    check_same_gradients(case, call, names, placement)


def vectorized_map(case: Case) -> str | None:
    tensors = [at for at in range(len(case.inputs)) if at not in case.roles.variables]
    if not tensors:
        raise Skip("The sample has no tensor to batch.")
    if case.changes_a_variable:
        raise Skip("It changes a variable, which the rows would share.")
    rows = case.variants(BATCH)
    for batched in [tensors, *([at] for at in tensors if len(tensors) > 1)]:
        mixed = [[r[at] if at in batched else x for at, x in enumerate(case.inputs)] for r in rows]
        _check_batched(case, mixed, batched)
    looped = [op for op in case.op_names if op not in batching_rules()]
    return f"{', '.join(looped)} has no rule, so it runs in a loop." if looped else None


def _check_batched(case: Case, rows: list[list[Array]], batched: list[int]) -> None:
    try:
        expected = [np.stack(column) for column in zip(*map(case.run, rows), strict=True)]
    except (tf.errors.InvalidArgumentError, ValueError):
        return  # These inputs do not go together.

    def mapped(*inputs: tf.Tensor) -> tf.Tensor:
        def one_row(row: list[tf.Tensor]) -> list[tf.Tensor]:
            of_row = dict(zip(batched, row, strict=True))
            return case.call(*(of_row.get(position, x) for position, x in enumerate(inputs)))

        return tf.vectorized_map(one_row, [inputs[position] for position in batched])

    inputs = [
        np.stack([row[position] for row in rows]) if position in batched else array
        for position, array in enumerate(case.inputs)
    ]
    names = (f"from tf.vectorized_map over the inputs {batched}", "row by row")
    try:
        found = case.run(inputs, case.function(mapped))
    except ValueError as error:
        if "is stateful, and tf.vectorized_map" in str(error):  # The op's loader refuses it.
            raise Skip("It is stateful, and has no batching rule.") from None
        raise
    case.tolerance.check(found, expected, names)
