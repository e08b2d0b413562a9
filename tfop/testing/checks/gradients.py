"""Gradients against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, partial

import numpy as np
import tensorflow as tf

from tfop.testing.case import Case, Function, to_arrays
from tfop.testing.compare import EPSILON, Array, is_float, widened
from tfop.testing.complex_as_real import as_pairs, complex_among, over_pairs, real_case
from tfop.testing.finite_differences import STEP, Differences, Estimate, directions, output_weights
from tfop.testing.input_roles import Roles
from tfop.testing.op_calls import portable_calls
from tfop.testing.report import Failure, Mismatch, Skip
from tfop.testing.step_search import judge_slope

Placement = Callable[[], AbstractContextManager[object]]

# A gradient of each dtype may be off by this share.
_RTOL = {"float64": 1e-5, "float32": 1e-3, "float16": 2e-2, "bfloat16": 1e-1}
_LARGEST = {"float64": 1e308, "float32": 3e38, "float16": 6e4, "bfloat16": 3e38}
_SMALLEST_FLOAT16 = 6e-8


def _backward(
    call: Function, count: int, sources: list[int], *tensors: tf.Tensor
) -> list[tf.Tensor | None]:
    """Takes `count` inputs and then the outputs' weights. Gives each source's gradient, or None."""
    inputs, weights = tensors[:count], tensors[count:]
    watched = [inputs[at] for at in sources]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(watched)
        outputs = [y for y in call(*inputs) if y.dtype.is_floating]
    cast = [tf.cast(w, y.dtype) for w, y in zip(weights, outputs, strict=True)]
    found = tape.gradient(outputs, watched, cast)
    return [None if each is None else tf.convert_to_tensor(each) for each in found]


def _gradient_function(call: Function, inputs: list[Array], roles: Roles) -> Function:
    """Takes the inputs and then the outputs' weights, and returns the gradients."""
    sources = roles.differentiated(inputs)

    def gradients(*tensors: tf.Tensor) -> list[tf.Tensor]:
        found = zip(sources, _backward(call, len(inputs), sources, *tensors), strict=True)
        return [tf.zeros_like(tensors[at]) if each is None else each for at, each in found]

    return gradients


def require_gradient(case: Case) -> None:
    sources = case.roles.differentiated(case.inputs)
    if not (sources and any(map(is_float, case.outputs))):
        raise Skip("It needs a floating-point or complex input and output.")
    if case.changes_a_variable:
        raise Skip("It changes a variable, and TensorFlow has no gradient for that.")
    arguments = case.roles.arguments(case.inputs + output_weights(case.outputs))
    try:
        found = _backward(case.call, len(case.inputs), sources, *arguments)
    except LookupError as error:
        if not _is_unregistered(error):
            raise
        raise Skip(f"No gradient is registered ({error}). See tf.RegisterGradient.") from None
    if all(each is None for each in found):
        raise Skip("The op is declared not differentiable.")


def _is_unregistered(error: LookupError) -> bool:
    return type(error) is LookupError  # Not a KeyError or an IndexError in the gradient's code.


def gradients_of(
    call: Function, inputs: list[Array], outputs: list[Array], roles: Roles
) -> list[Array]:
    real_call = over_pairs(call, complex_among(inputs, roles.variables))
    inputs = as_pairs(inputs, roles.variables)
    gradients = _gradient_function(real_call, inputs, roles)
    return to_arrays(gradients(*roles.arguments(inputs + output_weights(as_pairs(outputs)))))


def own_gradients(case: Case) -> list[Array] | None:
    """Returns None if it has none. The check `gradient` reports why."""
    try:
        require_gradient(real_case(case))
    except Exception:
        return None
    return gradients_of(case.call, case.inputs, case.outputs, case.roles)


def compare_gradients(
    case: Case, actual: Sequence[Array], expected: Sequence[Array], names: tuple[str, str]
) -> None:
    # Where there is no slope, one way to run the op may give NaN, and another infinity.
    actual = [
        np.where(np.isfinite(got) | np.isfinite(wanted), got, wanted)
        if got.shape == wanted.shape
        else got
        for got, wanted in zip(actual, expected, strict=True)
    ]
    # XLA's iterative routines, which some gradients use, stop at about 1e-7 even in float64.
    are_doubles = all(each.dtype == np.float64 for each in expected)
    tolerance = replace(case.tolerance, slack=1000 if are_doubles else 10)
    tolerance.check(actual, expected, names, noun="The gradient of differentiated input")


def check_same_gradients(
    case: Case, call: Function, names: tuple[str, str], placement: Placement = nullcontext
) -> None:
    if (expected := own_gradients(case)) is not None:
        with placement():
            actual = gradients_of(call, case.inputs, case.outputs, case.roles)
        compare_gradients(case, actual, expected, names)


def _claim(case: Case, gradient: Array, x: Array) -> Function:
    """Returns the function that `judge_slope` takes as `claim_for`."""
    rtol = max(_RTOL[gradient.dtype.name], _RTOL[x.dtype.name], case.tolerance.rtol or 0)
    wide = gradient.astype(np.float64)
    sizes = np.abs(wide[np.isfinite(wide)])
    typical = 0
    if sizes.any():
        # Sums in 16 bits lose what is small beside their largest term. In wider dtypes, one steep
        # point must not hide an error at the others.
        usual = min(sizes.mean(), 100 * np.median(sizes[sizes > 0]))
        typical = sizes.max() if gradient.itemsize == 2 else usual
    atol = rtol * typical / 2
    atol += case.tolerance.atol or 0
    if gradient.dtype == np.float16:
        atol += _SMALLEST_FLOAT16

    def claim_for(estimate: Estimate) -> tuple[float, float]:
        terms = np.asarray(wide * estimate.direction)[estimate.direction != 0]
        return terms.sum(), rtol * np.linalg.norm(terms) + atol * terms.size**0.5

    return claim_for


def _check_slopes(
    case: Case, call: Function, inputs: list[Array], roles: Roles, labels: list[str]
) -> None:
    """`labels` names the gradient of each input."""

    def run(arrays: list[Array]) -> list[Array]:
        return to_arrays(call(*roles.arguments(arrays)))

    differences = Differences(run, inputs)
    gradients = _gradient_function(call, inputs, roles)
    outputs = filter(is_float, case.outputs)
    largest = max(np.abs(widened(y))[np.isfinite(y)].max(initial=0) for y in outputs)

    def gradients_at(point: list[Array]) -> dict[int, Array]:
        found = to_arrays(gradients(*roles.arguments(point + differences.weights)))
        return dict(zip(roles.differentiated(point), found, strict=True))

    widest = cache(partial(gradients_at, differences.inputs))
    compared, is_singular = False, not differences.are_all_finite
    not_finite = []
    for position, gradient in gradients_at(inputs).items():
        x, label = differences.inputs[position], labels[position]
        if gradient.shape != x.shape:
            raise Failure(f"{label} has the shape {[*gradient.shape]}, and not {[*x.shape]}.")
        claim_for = _claim(case, gradient, x)
        is_finite = np.asarray(np.isfinite(gradient))
        for where, direction in directions(is_finite) if x.dtype.name in STEP else ():
            estimate_at = partial(differences.estimate, position, direction)
            verdict = judge_slope(estimate_at, claim_for)
            # A slope taken from a saturated output, as sigmoid's is, is lost below its rounding.
            if abs(verdict.slope - verdict.estimate) < 4 * EPSILON[gradient.dtype.name] * largest:
                verdict = judge_slope(estimate_at, _claim(case, widest()[position], x))
            has_number = is_finite[direction != 0].all()
            compared |= verdict.outcome == "right"
            if verdict.outcome != "wrong" or abs(verdict.estimate) > _LARGEST[gradient.dtype.name]:
                is_singular |= not has_number
                continue
            mismatch = Mismatch(
                f"{label} {where} is {verdict.slope:.6g}, but finite differences give "
                f"{verdict.estimate:.6g}. Both are of a weighted sum of the outputs."
            )
            if has_number or differences.moves_only_its_own_output(position, direction):
                raise mismatch
            not_finite.append(mismatch)
    # The chain rule spreads a NaN or an infinity from a singular point to its neighbours.
    if not_finite and not is_singular:
        raise not_finite[0]
    if not compared:
        raise Skip("Finite differences need a float32 or float64 input at which there is a slope.")


def _names_of_inputs(case: Case) -> list[str]:
    paired = complex_among(case.inputs, case.roles.variables)
    note = " (with a last axis for its real and imaginary parts)"
    return [f"input {at}{note if at in paired else ''}" for at in range(len(case.inputs))]


def gradient(case: Case) -> None:
    require_gradient(real := real_case(case))
    case.skip_if_meant_to_vary()
    labels = [f"The gradient of {name}" for name in _names_of_inputs(case)]
    _check_slopes(real, real.call, real.inputs, real.roles, labels)
    check_same_gradients(case, case.function(), ("in tf.function", "eagerly"))


def second_gradient(case: Case) -> None:
    labels = [f"The second gradient by {name}" for name in _names_of_inputs(case)]
    case = real_case(case)
    require_gradient(case)
    case.skip_if_meant_to_vary()
    weights, count = output_weights(case.outputs), len(case.inputs)
    labels += ["The gradient's slope by the incoming gradient"] * len(weights)
    first = _gradient_function(case.call, case.inputs, case.roles)
    sources = [*case.roles.differentiated(case.inputs), *range(count, count + len(weights))]
    roles = replace(case.roles, wrt=frozenset(sources))
    try:
        _check_slopes(case, first, case.inputs + weights, roles, labels)
    except LookupError as error:
        if not _is_unregistered(error):
            raise
        for call in portable_calls(case.run):
            if call.definition.gradient and call.definition.gradient in str(error):
                raise Skip(f"The gradient op {call.definition.gradient} declares none.") from None
        raise Failure(
            f"The gradient has no gradient ({error}), so a gradient penalty fails. Register one, "
            'or pass skip=["second_gradient"].'
        ) from None
