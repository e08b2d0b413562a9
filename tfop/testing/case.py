"""An op with one sample, and the ways to call it."""

from __future__ import annotations

import numbers
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from tfop.testing import graphs
from tfop.testing.compare import EXACT, Array, Tolerance, is_float
from tfop.testing.input_roles import Roles
from tfop.testing.report import Failure, Skip
from tfop.testing.states import GivenState, is_state, saved_tensors

Function = Callable[..., Any]

# A random op with few outcomes may well repeat itself a few times.
_FEWEST_REPEATS, _MOST_REPEATS, _SECONDS_TO_REPEAT = 8, 200, 0.5


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | tf.Tensor | tf.Variable)


def _to_array(value: Any) -> Array:
    if not tf.is_tensor(value):
        return np.array(value)
    # NumPy's own type for bytes would drop the zeros at the end of a scalar string.
    return np.asarray(value.numpy(), object if value.dtype == tf.string else None)


def to_arrays(values: object) -> list[Array]:
    leaves = tf.nest.flatten(values)
    parts = (
        [leaf] if is_array(leaf) else tf.nest.flatten(leaf, expand_composites=True)
        for leaf in leaves
    )
    return [_to_array(part) for each in parts for part in each]


def shapes_of(arrays: Sequence[Array]) -> list[list[int]]:
    return [list(array.shape) for array in arrays]


def with_shapes(inputs: Sequence[Array]) -> str:
    return f"With the input shapes {shapes_of(inputs)}"


@contextmanager
def naming_shapes(inputs: Sequence[Array]) -> Iterator[None]:
    """A failure in the block names these shapes, which are not the sample's."""
    try:
        yield
    except Failure as error:
        raise type(error)(f"{with_shapes(inputs)}: {error}") from None


def _is_numbers(value: object) -> bool:
    leaves = tf.nest.flatten(value)
    return all(isinstance(leaf, numbers.Number | np.number | np.bool_) for leaf in leaves)


class Case:
    def __init__(
        self,
        op: Function,
        sample: Sequence[Any],
        reference: Function | None,
        tolerance: Tolerance,
        wrt: frozenset[int] | None = None,
    ) -> None:
        self.tolerance = tolerance
        self.op, self._reference = op, reference
        self.argument_count = len(sample)
        self.roles = Roles(wrt=wrt)
        found = {id(x): x for x in tf.nest.flatten(list(sample)) if is_state(x)}
        self.states = list(map(GivenState, found.values()))
        self._use(list(sample))
        # A list of numbers may be an input or an attribute. Only an input can be traced.
        for kinds in (list, numbers.Number | np.generic):
            if kinds is list or not self.inputs:
                for position, argument in enumerate(sample):
                    if isinstance(argument, kinds) and _is_numbers(argument):
                        self._make_input_if_possible(position)

    def _use(self, arguments: list[Any]) -> None:
        self._arguments = arguments
        given = list(filter(is_array, tf.nest.flatten(arguments)))
        self.inputs = to_arrays(given)
        variables = (at for at, each in enumerate(given) if isinstance(each, tf.Variable))
        self.roles = replace(self.roles, variables=frozenset(variables))

    def _make_input_if_possible(self, position: int) -> None:
        before = self._arguments
        for dtype in (None, tf.float32):
            with suppress(Exception):
                array = np.asarray(tf.constant(before[position], dtype))
                self._use([*before[:position], array, *before[position + 1 :]])
                self.traced()
                return
        self._use(before)

    def arguments_with(self, inputs: Sequence[Any], states: Sequence[Any] = ()) -> Any:
        remaining = iter(inputs)
        others = {id(given.state): x for given, x in zip(self.states, states, strict=False)}
        return tf.nest.map_structure(
            lambda leaf: next(remaining) if is_array(leaf) else others.get(id(leaf), leaf),
            self._arguments,
        )

    def call(self, *tensors: tf.Tensor) -> list[tf.Tensor]:
        """An op that returns nothing counts as returning its variables and its states' tensors."""
        states = [each.for_one_call() for each in self.states]
        if outputs := self.call_on(states, *tensors):
            return outputs
        variables = [tf.identity(tensors[at]) for at in sorted(self.roles.variables)]
        return variables + saved_tensors(states)

    def call_on(self, states: Sequence[Any], *tensors: tf.Tensor) -> list[tf.Tensor]:
        arguments = self.arguments_with(tensors, states)
        try:
            result = self.op(*arguments)
        except tf.errors.OperatorNotAllowedInGraphError:  # It needs AutoGraph.
            result = tf.function(self.op)(*arguments)
        leaves = (
            leaf for leaf in tf.nest.flatten(result) if not isinstance(leaf, tf.Operation | None)
        )
        read = [tf.convert_to_tensor(y) if isinstance(y, tf.Variable) else y for y in leaves]
        flat = tf.nest.flatten(read, expand_composites=True)
        return [tf.convert_to_tensor(output) for output in flat if output is not None]

    def run(
        self, inputs: Sequence[Array] | None = None, through: Function | None = None
    ) -> list[Array]:
        """Calls the op eagerly, or else `through`, on the sample or on other inputs."""
        arguments = self.roles.arguments(self.inputs if inputs is None else inputs)
        return to_arrays((through or self.call)(*arguments))

    def function(self, body: Function | None = None, **options: Any) -> Any:
        return tf.function(lambda *x: (body or self.call)(*x), autograph=False, **options)

    def traced(self, shapes: Sequence[Any] | None = None) -> Any:
        return self.function().get_concrete_function(*self.roles.specs(self.inputs, shapes))

    @property
    def has_reference(self) -> bool:
        return self._reference is not None

    def expected(self, inputs: Sequence[Array]) -> list[Array]:
        if self._reference is None:
            raise Skip("There is no reference.")
        states = [each.for_a_reference() for each in self.states]
        result = self._reference(*self.arguments_with([array.copy() for array in inputs], states))
        if isinstance(result, list) and not any(map(is_array, result)):
            result = np.array(result)  # The list is one output, and not many.
        return to_arrays(result)

    def quietly_expected(self, inputs: Sequence[Array]) -> list[Array]:
        """The reference may warn of inputs that the user never wrote."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.expected(inputs)

    @cached_property
    def outputs(self) -> list[Array]:
        return self.run()

    @cached_property
    def changes_a_variable(self) -> bool:
        arguments = self.roles.arguments(self.inputs)
        if self.roles.variables:
            self.call(*arguments)
        return not all(
            EXACT.agree(to_arrays(arguments[at]), [self.inputs[at]]) for at in self.roles.variables
        )

    @cached_property
    def all_ops(self) -> list[str]:
        return graphs.ops_in(self.traced().graph)

    @property
    def op_names(self) -> list[str]:
        """These are the ops that are neither TensorFlow's own nor derived by tfop."""
        return [op for op in self.all_ops if graphs.is_custom(op) and ">Tfop" not in op]

    def excuse_to_vary(self, inputs: Sequence[Array] | None = None) -> str | None:
        """Says why results cannot be compared, if the op is meant to vary, as a random one is."""
        try:
            stateful = list(filter(graphs.may_vary, self.all_ops))
        except Exception:  # It cannot be traced, which the check `function` reports.
            return None
        if stateful:
            first, deadline = self.run(inputs), time.process_time() + _SECONDS_TO_REPEAT
            for number in range(1, _MOST_REPEATS):
                if not EXACT.agree(self.run(inputs), first):
                    return f"{', '.join(stateful)} is declared stateful, and its results vary."
                if number >= _FEWEST_REPEATS and time.process_time() > deadline:
                    break
        return None

    def skip_if_meant_to_vary(self, inputs: Sequence[Array] | None = None) -> None:
        if excuse := self.excuse_to_vary(inputs):
            raise Skip(excuse)

    def variants(self, count: int, base: list[Array] | None = None) -> list[list[Array]]:
        """Returns the inputs or `base`, and others of the same shapes that give other outputs."""
        base = self.inputs if base is None else base
        shapes = shapes_of(self.run(base))
        found = [base]
        has_floats = any(map(is_float, base))
        for step in range(1, count):
            # Floats get the first try, as integers may be indices, which have limits.
            inputs = [
                np.asarray(array * array.dtype.type(1 - step / 16))
                if is_float(array)
                else np.roll(array, 0 if has_floats else step)
                for array in base
            ]
            try:
                fits = shapes_of(self.run(inputs)) == shapes
            except (tf.errors.OpError, ValueError):
                fits = False
            found.append(inputs if fits else base)
        return found
