"""The op in JAX, against eager TensorFlow."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import complex_as_real, worker
from tfop.testing.builds import Build, builds_for
from tfop.testing.case import Case, Function
from tfop.testing.checks.gradients import compare_gradients, own_gradients
from tfop.testing.checks.modes import BATCH, SLACK_ELSEWHERE
from tfop.testing.compare import Array, kind_of
from tfop.testing.finite_differences import output_weights
from tfop.testing.jax_twins import Twin, twins
from tfop.testing.report import Failure, Skip

_OLDEST = (0, 5)
_HOW_TO_GET_JAX = (
    'Add "jax" to the list dev under [dependency-groups] in pyproject.toml, and run '
    '`make setup`. In an environment of your own, run `pip install "jax>=0.5"`.'
)


def _import_jax() -> Any:
    if not importlib.util.find_spec("jax"):
        raise Skip(f"The op is built for JAX, but JAX is not installed. {_HOW_TO_GET_JAX}")
    jax = importlib.import_module("jax")
    if jax.__version_info__ < _OLDEST:
        raise Skip(f"JAX {jax.__version__} is too old for the op. Upgrade it to 0.5 or later.")
    return jax


class _Comparison:
    def __init__(self, jax: Any, twin: Twin) -> None:
        self._jax, self._twin, self._case = jax, twin, twin.case
        self._tolerance = replace(twin.case.tolerance, slack=SLACK_ELSEWHERE)

    def _call(self, *inputs: Any) -> list[Any]:
        result = self._twin.function(*self._case.arguments_with(inputs))
        return [leaf for leaf in tf.nest.flatten(result) if leaf is not None]

    def _of(self, positions: Sequence[int]) -> Function:
        """Returns the call as a function of those inputs. The others are the sample's."""

        def call(*values: Any) -> list[Any]:
            given = dict(zip(positions, values, strict=True))
            return self._call(*(given.get(at, x) for at, x in enumerate(self._case.inputs)))

        return call

    def _can_be_traced(self, position: int) -> bool:
        """An input that decides a shape cannot be traced."""
        if kind_of(x := self._case.inputs[position]) == "integers":
            try:
                self._jax.eval_shape(self._of([position]), x)
            except TypeError:
                return False
        return True

    @contextmanager
    def _doing(self, how: str) -> Iterator[tuple[str, str]]:
        try:
            yield f"from {self._twin.title} {how}", "in TensorFlow"
        except (Failure, Skip):
            raise
        except Exception as error:
            message = f"{self._twin.title} fails {how}. {type(error).__name__}: {error}"
            raise Failure(message) from None

    def _check(self, how: str, call: Function, inputs: list[Array], expected: list[Array]) -> None:
        with self._doing(how) as names:
            try:
                outputs = list(map(np.asarray, call(*inputs)))
            except NotImplementedError as refusal:  # The op has a feature that JAX lacks.
                raise Skip(str(refusal)) from None
            for number, (got, wanted) in enumerate(zip(outputs, expected, strict=False)):
                if got.dtype != wanted.dtype:
                    raise Failure(
                        f"Output {number} is {got.dtype} {names[0]}, but {wanted.dtype} {names[1]}."
                    )
            self._tolerance.check(outputs, expected, names)

    def _check_batched(self, traced: list[int]) -> None:
        case = self._case
        rows = [
            [row[at] if at in traced else x for at, x in enumerate(case.inputs)]
            for row in case.variants(BATCH)
        ]
        expected = [np.stack(column) for column in zip(*map(case.run, rows), strict=True)]
        inputs = [np.stack([row[at] for row in rows]) for at in traced]
        self._check("under jax.vmap", self._jax.vmap(self._of(traced)), inputs, expected)

    def _check_gradients(self) -> None:
        jax, case = self._jax, self._case
        if (expected := own_gradients(case)) is None:
            return
        pairs = complex_as_real.as_pairs(case.inputs)
        sources = case.roles.differentiated(pairs)
        paired = complex_as_real.complex_among(case.inputs)

        def floats_out(*values: Any) -> list[Any]:
            inputs = (
                jax.lax.complex(x[..., 0], x[..., 1]) if at in paired else x
                for at, x in zip(sources, values, strict=True)
            )
            return [
                jax.numpy.stack([y.real, y.imag], -1) if y.dtype.kind == "c" else y
                for y in self._of(sources)(*inputs)
                if jax.numpy.issubdtype(y.dtype, np.inexact)
            ]

        def gradients(values: list[Any], weights: list[Any]) -> Any:
            return jax.vjp(floats_out, *values)[1](weights)

        weights = output_weights(complex_as_real.as_pairs(case.outputs))
        with self._doing("under jax.grad") as names:
            found = jax.jit(gradients)([pairs[at] for at in sources], weights)
            compare_gradients(case, list(map(np.asarray, found)), expected, names)

    def check(self) -> None:
        case = self._case
        if any(kind_of(x) == "strings" for x in case.inputs + case.outputs):
            raise Skip("JAX has no strings.")
        self._check("in JAX", self._call, case.inputs, case.outputs)
        traced = list(filter(self._can_be_traced, range(len(case.inputs))))
        inputs = [case.inputs[at] for at in traced]
        self._check("under jax.jit", self._jax.jit(self._of(traced)), inputs, case.outputs)
        self._check_gradients()
        if traced:
            self._check_batched(traced)


@contextmanager
def _settings_for(jax: Any, case: Case) -> Iterator[None]:
    """JAX has 64 bits only on request, so a narrower sample runs as most users would run it."""
    before = jax.config.jax_enable_x64
    wide = ("float64", "int64", "uint64", "complex128")
    is_wide = any(x.dtype.name in wide for x in case.inputs + case.outputs)
    jax.config.update("jax_enable_x64", before or is_wide)
    try:
        with jax.default_device(jax.devices("cpu")[0]):
            yield
    finally:
        jax.config.update("jax_enable_x64", before)


def in_jax(case: Case, builds: list[Build]) -> str:
    builds = builds_for("jax", case, builds)
    if case.states or case.changes_a_variable:
        raise Skip("It takes a state or changes a variable, which JAX's arrays cannot stand for.")
    jax = _import_jax()
    if worker.is_this_process():
        jax.config.update("jax_platforms", "cpu")  # It would take most of a GPU's memory.
    case.skip_if_meant_to_vary()
    compared, reasons = [], []
    for twin in twins(case, builds):
        try:
            with _settings_for(jax, twin.case):
                _Comparison(jax, twin).check()
            compared.append(twin.title)
        except Skip as reason:
            reasons.append(str(reason))
    if not compared:
        raise Skip(reasons[0] if reasons else "It calls its ops only inside a graph.")
    return " ".join([f"It ran {', '.join(dict.fromkeys(compared))}.", *reasons[:1]])
