"""check_op against the ops of data/faulty_*.cc. RUNS says how often each fault is tried."""

import importlib.util
import linecache
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial

import cloudpickle
import faulty_portable
import numpy as np
import pytest
import tensorflow as tf
from faulty import ops
from faulty_portable import ops as portable_ops
from tensorflow.python.ops.parallel_for import pfor

from tfop.testing import CHECKS, check_op, fork_server

X = np.float32([[0.5, -1.5, 2.0], [3.0, -0.25, 1.0]])
FACTOR = tf.Variable(1.0)
ONE = np.float32([[2.0]])
RUNS = int(os.environ.get("RUNS", "1"))
portable_ops.sets_gain([3.0])  # Only the library for TensorFlow learns of this.

for name, gradient in {
    "Sound": lambda op, g: 2 * op.inputs[0] * g,
    "WrongGradient": lambda op, g: 2.03 * op.inputs[0] * g,
    "IgnoresIncomingGradient": lambda op, g: 2 * op.inputs[0],
    "WrongSecondGradient": lambda op, g: 2 * tf.stop_gradient(op.inputs[0]) * g,
    "NoSecondGradient": lambda op, g: (ops.no_gradient(op.inputs[0] + 1) - op.outputs[0] - 1) * g,
}.items():
    tf.RegisterGradient(name)(gradient)


@pfor.RegisterPFor("WrongBatchingRule")
def _reversed_batch(batch):
    return pfor.wrap(ops.wrong_batching_rule(batch.stacked_input(0))[::-1], True)


def scale_after_set_up(x):
    with tf.init_scope():
        ops.sets_factor([3.0])
    return ops.uses_factor(x)


def gain_after_set_up(x):
    with tf.init_scope():
        portable_ops.sets_gain([3.0])
    return portable_ops.uses_gain(x)


def wrong_under_xla(x):
    return portable_ops.squares(2 * x if tf.__internal__.get_enclosing_xla_context() else x)


def without_tail(reduce):
    """Past 4,096 elements, it leaves out what fills no vector of 8."""

    def op(x):
        flat = tf.reshape(x, [-1])
        return reduce(flat[: len(flat) // 8 * 8] if len(flat) > 4096 else flat)

    return op


def with_gradient(function, slope):
    @tf.custom_gradient
    def op(x):
        return function(x), lambda incoming: incoming * slope(x)

    return op


# The op, the check that must fail, and a part of its message.
FAULTS = {
    "wrong value": (ops.wrong_value, "values", r"at \[1, 2\] is 1.001 from the op, but 1.0"),
    "kind": (lambda x: tf.cast(x * x, tf.int32), "values", "holds integers .* gives floats"),
    "vector tail": (ops.drops_vector_tail, "large", r"\[\[19, 3\]\]: .* 9 of 57 elements"),
    "shard, by the reference": (ops.forgets_shard_offset, "large", "from the reference"),
    "stops early": (ops.stops_early, "large", "from the reference"),
    "short sum": (lambda x: tf.reduce_sum(x[:5000] ** 2), "large", "from the reference"),
    "tail of a sum": (without_tail(tf.reduce_sum), "large", "from the reference"),
    "tail of a minimum": (without_tail(tf.reduce_min), "large", "a huge last element"),
    "cut-off": (
        lambda x: tf.where(x * 9 < -12, 0.0, tf.exp(x * 9)),
        "values",
        r"at \[0, 1\] is 0.0 from the op, but 1.37.*\n.*no rounding error",
    ),
    "shard": (ops.forgets_shard_offset, "threads", "on many threads, but .* on one thread"),
    "range": (portable_ops.restarts_in_each_range, "threads", "with its loops split finely"),
    "race in a call": (portable_ops.shares_temporary, "threads", "on one thread"),
    **{
        f"{verb} {side} {tensor}": (
            getattr(ops, f"{verb}_{side}_{tensor}"),
            "bounds",
            rf"op {verb} {side} the \w+ of {tensor} 0, at element {index} where",
        )
        for verb in ("reads", "writes")
        for side, index in (("before", "-1"), ("after", r"\d+"))
        for tensor in ("input", "output")
    },
    "uses stray read": (ops.adds_neighbour, "bounds", "reads after the end of input 0, and uses"),
    "odd size": (portable_ops.writes_pairs, "bounds", "writes after .* output 1, at element 3 "),
    "scratch": (portable_ops.overruns_scratch, "bounds", "writes after .* that the op allocates"),
    "runaway": (ops.runs_away, "bounds", "writes after the end of a tensor"),
    "in place": (ops.reverse_in_place, "function", "may share its buffer"),
    "wrong shape": (ops.wrong_shape, "shapes", r"inferred as \[\], but it is \[2, 3\]"),
    "unknown size": (ops.wrong_unknown_shape, "shapes", r"\[None, 3\]\], output 0 is inferred"),
    "writes input": (ops.overwrites_input, "inputs_unchanged", r"Input 0 at \[0, 0\] is 0.0"),
    "unwritten": (ops.skips_negatives, "outputs_written", r"2 of the 6 elements .* \[0, 1\]"),
    "not zeroed": (ops.adds_to_output, "outputs_written", "6 of the 6 elements"),
    "unwritten, stateful": (ops.drifts_and_skips_last, "outputs_written", r"1 of the 6 .* \[1, 2"),
    "drifts beside a variable": (lambda x: ops.drifts(x * FACTOR), "repeatable", "keeps state"),
    "drifts": (ops.drifts, "repeatable", "keeps state"),
    "race": (ops.shares_scratch, "concurrent", "wrong result while 4 threads"),
    "empty crash": (ops.divides_by_size, "empty", r"crashed \(Floating point"),
    "empty refused": (ops.refuses_empty, "empty", "the reference has a result"),
    "gradient": (ops.wrong_gradient, "gradient", "finite differences give"),
    "chain rule": (ops.ignores_incoming_gradient, "gradient", "finite differences give"),
    "NaN gradient": (
        lambda x: tf.where(x > 0, x * tf.math.log(x), x),
        "gradient",
        r"\[0, 1\] is nan, but finite",
    ),
    "gradient beside a NaN": (with_gradient(tf.sqrt, tf.math.rsqrt), "gradient", "finite diff"),
    "steep gradient": (
        with_gradient(
            lambda x: 1 / (x - 0.499995), lambda x: -1 / tf.maximum((x - 0.499995) ** 2, 1e-10)
        ),
        "gradient",
        r"\[0, 0\] is .* finite differences",
    ),
    "second gradient": (ops.wrong_second_gradient, "second_gradient", "is 0, but finite"),
    "no second gradient": (ops.no_second_gradient, "second_gradient", "has no gradient"),
    "dtype": (ops.lacks_double, "dtypes", "allows T = float64, but has no CPU kernel"),
    "device": (ops.differs_by_device, "gpu", "1.25 on CPU:1, but 0.25 on the CPU"),
    "process state": (scale_after_set_up, "saved_model", "0.5 from the SavedModel"),
    "xla": (wrong_under_xla, "xla", "1.0 under XLA, but 0.25 eagerly"),
    "batching": (ops.wrong_batching_rule, "vectorized_map", "row by row"),
    "elementwise": (portable_ops.not_elementwise, "claims", "NotElementwise is declared elementw"),
    "batched": (portable_ops.not_batched, "claims", "from the rows before 1 and the rest, apart"),
    "batched at one rank": (
        lambda x: portable_ops.not_batched_at_each_rank(tf.stack([x, 2 * x])),
        "claims",
        r"is not for outputs of the shapes \[\[2, 2, 3\]\]",
    ),
    "summed": (portable_ops.not_summed, "claims", "NotSummed is declared batched, but is not"),
    "gradient's claim": (portable_ops.has_false_gradient, "claims", "GradientMixesRows is decl"),
    "declared gradient": (portable_ops.has_false_gradient, "gradient", "finite differences give"),
    "state in JAX": (
        portable_ops.uses_gain,
        "jax",
        "0.5 from uses_gain in JAX, but 1.5 in TensorFlow",
    ),
    "JAX's function": (faulty_portable.other_default, "jax", r"jax.other_default in JAX, but 0.25"),
    "jit": (faulty_portable.branches, "jax", "branches fails under jax.jit"),
    "vmap": (faulty_portable.reverses_the_batch, "jax", "under jax.vmap, but"),
    "JAX's gradient": (
        portable_ops.wrong_gradient_in_jax,
        "jax",
        "gradient .* under jax.grad, but",
    ),
    "no gradient in JAX": (portable_ops.no_gradient_in_jax, "jax", "has no gradient for JAX"),
    "state in TFLite": (gain_after_set_up, "lite", "0.5 in TFLite, but 1.5 in TensorFlow"),
}
# Any other op is meant to square.
REFERENCES = {
    "short sum": lambda x: np.sum(x * x),
    "tail of a sum": np.sum,
    "tail of a minimum": np.min,
    "cut-off": lambda x: np.exp(x * 9),
}
# The rest run in this process, which is quicker.
ISOLATED = {
    *("empty crash", "process state"),  # These would harm it.
    *("unwritten", "not zeroed", "race"),  # These need the worker's environment variables.
    *("stops early", "unwritten, stateful"),  # So do these.
    *(fault for fault, (_, check, _) in FAULTS.items() if check in ("bounds", "threads")),
    "shard, by the reference",  # This process may have one core.
    # What these use must reach the worker.
    *(
        "wrong value",
        "gradient",
        "batching",
        "gradient's claim",
        "xla",
        "JAX's gradient",
        "state in TFLite",
    ),
}


def test_each_check_has_a_fault():
    elsewhere = {
        "state",
        "torch",
    }  # The next test has those of one, and checked_in_torch.py the rest.
    assert {check for _, check, _ in FAULTS.values()} | elsewhere == set(CHECKS)


@pytest.mark.parametrize(
    ("fault", "method", "message"),
    [
        ("forgets a member", "count", "went through a pickle.*\n.*each member that a call changes"),
        ("trusts sizes", "count", "takes counts with one row fewer"),
        ("counts reads", "peek", "To change it, take it without const"),
        ("races", "peek", "after 4 threads have called the op"),
    ],
)
def test_fault_of_a_state_is_caught(fault, method, message):
    op, tally = getattr(faulty_portable.Tally, method), faulty_portable.Tally
    for _ in range(RUNS):
        with pytest.raises(AssertionError, match=message):
            check_op(op, [(tally(fault),)], checks=["state"], isolate=fault == "races")
    assert check_op(op, [(tally(),)], checks=["state"], isolate=False)["state"].detail == ""


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_caught(fault):
    op, check, message = FAULTS[fault]
    # A second CPU stands in for a GPU, and only this process has one.
    options = {"device": "CPU:1" if check == "gpu" else None, "isolate": fault in ISOLATED}
    for _ in range(RUNS):
        with pytest.raises(AssertionError, match=message) as caught:
            check_op(op, [(X,)], REFERENCES.get(fault, np.square), checks=[check], **options)
        assert f"failed the check {check!r} on sample 0, (float32[2, 3])" in str(caught.value)


def test_sound_op_passes_and_the_rest_is_skipped_with_reasons():
    samples = [(X,), (ONE[0, 0],), ([1.0, 2.0],), (tf.constant(X),)]
    report = check_op(lambda x: ops.sound(x), samples, np.square)
    assert report.skipped == ["state", "gpu", "xla", "claims", "jax", "lite", "torch"]
    assert "It grew to 1,048,5" in report["large"].detail
    assert len(report.passed) == len(CHECKS) - 6
    assert "skipped  xla              Sound has no XLA kernel" in str(report)
    assert "with jax = True in its custom_op" in report["jax"].detail
    assert "runs in a loop" in report["vectorized_map"].detail


def test_crash_in_one_check_names_its_sample_and_the_rest_still_run():
    with pytest.raises(AssertionError, match="'empty' on sample 1") as caught:
        check_op(ops.divides_by_size, [(ONE[0, 0],), (X,)], checks=["empty", "dtypes"])
    assert caught.value.report.passed == ["call", "dtypes"]


@pytest.mark.parametrize(
    ("op", "timeout", "message"),
    [
        (ops.crashes, 60, r"crashed \(Segmentation fault"),
        (ops.aborts, 60, r"crashed \(Aborted\)(.|\n)*the table is missing"),
        (lambda x: sys.exit(3), 60, r"crashed \(exit status 3"),
        (ops.hangs, 1, "No answer in 1 s"),
    ],
)
def test_kernel_that_never_returns_is_a_failed_check(op, timeout, message):
    for _ in range(RUNS):
        with pytest.raises(AssertionError, match=message) as caught:
            check_op(op, [(X,)], timeout=timeout)
        assert caught.value.report.failed == ["call"]


here = partial(check_op, samples=[(X,)], isolate=False)


def test_missing_gradient_is_skipped_unless_required():
    assert (
        "No gradient is registered" in here(ops.no_gradient, checks="gradient")["gradient"].detail
    )
    with pytest.raises(AssertionError, match=r"It is required\. No gradient"):
        here(ops.no_gradient, checks=[], require=["gradient"])


@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        (portable_ops.trusts_shapes, r"\[\[2, 3\], \[1, 3\]\]|\[\[3, 3\], \[2, 3\]\]"),
        (portable_ops.compares_only_rows, r"\[\[2, 4\], \[2, 3\]\]"),
    ],
)
def test_read_past_a_shorter_input_is_caught(op, shapes):
    for _ in range(RUNS):
        with pytest.raises(AssertionError, match=rf"({shapes}), the op reads after .* input 1"):
            check_op(op, [(X, X)], checks=["bounds"])


def test_op_that_refuses_broadcasts_or_pads_other_shapes_passes():
    def op(a, b):
        return [portable_ops.pads_with_ones(a, b), a * b, tf.add_n([a, b])]

    check_op(op, [(X, X)], checks=[], require=["bounds"])


TAILS = np.linspace(-24, 3, 19)


def gelu(tanh, x):
    return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (lambda x: tf.where(x < -22, tf.zeros_like(x), tf.exp(x)), np.exp),
        (lambda x: tf.exp(tf.maximum(x, -22)), np.exp),
        (lambda x: tf.where(x < -22, 2 * tf.exp(x), tf.exp(x)), np.exp),
    ],
    ids=["zero", "clamp", "double"],
)
def test_tiny_element_that_is_wholly_wrong_fails_unless_atol_allows_it(op, reference, dtype):
    options = {"samples": [(np.array([-40, 0, 1, 2], dtype),)], "checks": ["values"]}
    with pytest.raises(AssertionError, match="no rounding error"):
        here(op, reference=reference, **options)
    here(op, reference=reference, atol=1e-8, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (partial(gelu, tf.tanh), partial(gelu, np.tanh)),
        (partial(gelu, tf.tanh), lambda x: gelu(np.tanh, x.astype(np.longdouble)).astype(float)),
        (lambda x: tf.math.log(1 + tf.exp(2 * x)), lambda x: np.logaddexp(0, 2 * x)),
        (lambda x: (1 + tf.tanh(x)) / 2, lambda x: 1 / (1 + np.exp(-2 * x))),
        (lambda x: tf.exp(tf.exp(2 * x - 6)) - 1, lambda x: np.expm1(np.exp(2 * x - 6))),
        (lambda x: tf.exp(40 * x), lambda x: np.exp(40 * x.astype(float))),
    ],
    ids=["gelu", "exact gelu", "softplus", "sigmoid", "expm1", "underflow"],
)
def test_tiny_element_that_rounding_loses_raises_no_false_alarm(op, reference, dtype):
    samples = [(np.array([x, 0.5, 1, 1.5, 2], dtype),) for x in TAILS[:-2]]
    here(op, samples=samples, reference=reference, checks=["values"], rtol=1e-4)


Z = (X + 1j * X[::-1]).astype(np.complex64)


@pytest.mark.parametrize(
    ("op", "x"),
    [
        (with_gradient(tf.square, lambda z: 2 * z), Z),  # It lacks the conjugate.
        (lambda z: tf.abs(with_gradient(tf.exp, tf.exp)(z)), Z),
        (lambda x: with_gradient(tf.exp, tf.exp)(tf.complex(x, x)), X),
    ],
)
def test_wrong_complex_gradient_is_caught(op, x):
    with pytest.raises(AssertionError, match="finite differences give"):
        here(op, samples=[(x,)], checks=["gradient"])


def test_right_complex_gradient_passes():
    op = with_gradient(tf.square, lambda z: tf.math.conj(2 * z))
    here(op, samples=[(Z,)], checks=[], require=["gradient", "second_gradient", "xla"], wrt=[0])


@pytest.mark.parametrize(
    ("op", "ran"),
    [
        (faulty_portable.squares, "faulty_portable.jax.squares"),
        (tf.function(lambda x: portable_ops.squares(x + 1) * 2), "squares"),
    ],
)
def test_sound_op_passes_in_jax_and_tflite(op, ran):
    assert here(op, checks=[], require=["jax", "lite"])["jax"].detail == f"It ran {ran}."


def test_missing_jax_is_a_skip_that_says_what_to_add(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "jax" else find(n))
    result = here(faulty_portable.squares, checks=["jax"])["jax"]
    assert result.status == "skipped" and 'Add "jax" to the list dev' in result.detail


def test_op_that_is_declared_stateful_may_vary():
    report = here(ops.meant_to_drift, checks=["function", "repeatable", "shapes"])
    assert report.skipped == ["function", "repeatable"]


def test_sound_op_agrees_on_a_second_device():
    assert "gpu" in here(ops.sound, checks=["gpu"], device="CPU:1").passed


def test_nan_is_no_race():
    assert "concurrent" in here(tf.sqrt, samples=[(np.array(-1.0),)], checks=["concurrent"]).passed


def test_tolerance_and_skip():
    here(ops.wrong_value, reference=np.square, checks=["values"], rtol=0.01)
    report = here(
        ops.wrong_value, reference=np.square, checks=["values", "shapes"], skip=["values"]
    )
    assert report.skipped == ["values"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "op",
    [
        tf.nn.relu,
        tf.abs,
        tf.nn.softmax,
        lambda x: tf.reduce_max(x, 1),
        lambda x: tf.matmul(x, x, transpose_b=True),
        lambda x: (tf.exp(x), tf.argmax(x, 1)),
        lambda x: 1000 + tf.sin(x / 100),
        lambda x: tf.boolean_mask(x, x > 0.3),
    ],
)
def test_tensorflows_own_gradients_raise_no_false_alarm(op, dtype):
    large = np.random.default_rng(0).normal(size=(9, 11)).astype(dtype)
    samples = [((X - 1).astype(dtype),), (large,)]  # The first has a kink.
    assert "gradient" in here(op, samples=samples, checks=["gradient", "second_gradient"]).passed


def test_crash_on_a_grown_sample_names_its_shapes():
    def op(x):
        return ops.crashes(x) if len(x) > 100 else x

    with pytest.raises(AssertionError, match=r"shapes \[\[127, 3\]\]:\n.*crashed"):
        check_op(op, [(X,)], checks=["large"])


def test_stray_access_that_crashes_a_plain_call_is_named():
    with pytest.raises(AssertionError, match="writes after the end") as caught:
        check_op(ops.runs_away, [(X,)])
    assert caught.value.report.failed == ["call", "bounds"]


def test_whole_aligned_vectors_may_be_loaded():
    assert "bounds" in check_op(ops.loads_whole_vectors, [(X,)], checks=["bounds"]).passed


def test_guards_that_do_not_work_are_a_skip():
    class HidesTheAllocator:
        def __call__(self, x):
            return x

        def __reduce__(self):  # Runs in the other process.
            code = "import tfop.testing.guards.allocator as a; a._GET_ALLOCATOR = 'renamed'"
            return eval, (f"exec({code!r}) or abs",)

    report = check_op(HidesTheAllocator(), [(X,)], checks=["bounds"])
    assert report.skipped == ["bounds"]
    assert "does not export its CPU allocator" in report["bounds"].detail


def test_checks_that_need_other_processes_say_so():
    report = here(ops.sound, checks=["bounds", "threads"])
    assert all("isolate=True" in report[check].detail for check in ("bounds", "threads"))
    assert report.skipped == ["bounds", "threads"]


@pytest.mark.parametrize(
    ("op", "sample", "reference", "status", "detail"),
    [
        (ops.adds_neighbour, (X,), None, "skipped", "takes no larger form"),
        (tf.ones, (np.int32([2, 3]),), np.ones, "skipped", "takes no larger form"),
        (tf.reduce_mean, (X,), lambda x: x.sum() / 6, "skipped", "does not describe the op"),
        (tf.square, (X,), lambda x: x[:2] ** 2, "passed", "does not describe the op"),
        (tf.reduce_sum, (X - X.mean(),), np.sum, "passed", "grew to 1,048"),
        (tf.argsort, (np.int32([3, 1, 2]),), np.argsort, "passed", "grew to 1,048"),
        (lambda x: x[:, None] * x, (X[0],), lambda x: np.outer(x, x), "passed", r"grew to \d,\d+ "),
    ],
    ids=["refuses", "shape", "other meaning", "on one axis", "rounding", "ties", "quadratic"],
)
def test_growing_raises_no_false_alarm(op, sample, reference, status, detail):
    result = here(op, samples=[sample], reference=reference, checks=["large"])["large"]
    assert result.status == status
    assert re.search(detail, result.detail)


def test_matrix_that_growing_makes_singular_raises_no_false_alarm():
    def fit(solve, x):
        return solve(x, x[:, :1])

    op = partial(fit, tf.linalg.lstsq)
    reference = partial(fit, lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0])
    assert not here(op, samples=[(X.T.astype(float),)], reference=reference, checks="large").skipped


@pytest.mark.parametrize(
    ("op", "reference", "kinds"),
    [
        (lambda x: tf.cast(x > 0, tf.uint8), lambda x: x > 0, "integers .* bools"),
        (tf.floor, lambda x: np.floor(x).astype(int), "floats .* integers"),
        (lambda x: tf.complex(x, 0.0), lambda x: x, "complex numbers .* floats"),
    ],
)
def test_output_of_another_kind_fails(op, reference, kinds):
    with pytest.raises(AssertionError, match=kinds):
        here(op, reference=reference, checks=["values"])


def test_strings_are_compared_as_bytes():
    options = {"samples": [(np.array(["Ünï", ""]),), (np.array([b"A"]),)], "checks": ["values"]}
    here(partial(tf.strings.lower, encoding="utf-8"), reference=np.char.lower, **options)
    with pytest.raises(AssertionError, match="1 of 2 elements differ"):
        here(tf.strings.lower, reference=np.char.lower, **options)


def test_random_op_with_few_outcomes_is_not_blamed():
    checks = ["outputs_written", "repeatable", "gradient"]
    report = here(partial(tf.nn.dropout, rate=0.5), samples=[(np.tile(X, 9),)], checks=checks)
    assert report.skipped == ["repeatable", "gradient"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", [tf.sqrt, tf.math.log, tf.math.reciprocal, lambda x: x[3] * x**0.5])
def test_singular_and_steep_points_raise_no_false_alarm(op, dtype):
    samples = [(np.array([-2, 0, 3e-7, 5], dtype),)]
    assert not here(op, samples=samples, checks=["gradient", "second_gradient"]).skipped


@pytest.mark.parametrize(
    ("op", "x"),
    [
        (lambda x: x % 1, np.float64([0.5, 1])),
        (tf.reduce_max, np.float32([1, 1, 1])),
        (tf.sigmoid, np.float32([-30, 12, 18])),
        (lambda x: tf.cast(tf.sin(tf.cast(x, tf.float32)), x.dtype), X.astype(float)),
    ],
    ids=["jump", "tie", "saturation", "narrower inside"],
)
def test_jumps_and_rounding_raise_no_false_alarm(op, x):
    assert "gradient" in here(op, samples=[(x,)], checks=["gradient", "second_gradient"]).passed


def test_wrt_chooses_the_inputs_to_differentiate():
    def op(x, power, y):
        return x**power + ops.wrong_gradient(y)

    options = {"samples": [(X, 3, X)], "checks": ["gradient", "second_gradient"]}
    assert not here(op, wrt=[0], **options).skipped
    with pytest.raises(AssertionError, match="gradient of input 1"):
        here(op, wrt=[1], **options)


def test_variable_stays_a_variable_and_keeps_its_value():
    total = tf.Variable(X)
    checks = ["values", "function", "inputs_unchanged", "repeatable", "saved_model"]
    report = check_op(lambda v, x: v.assign_add(x), [(total, X)], np.add, checks=checks)
    assert report.passed == ["call", *checks]
    assert (total.numpy() == X).all()
    with pytest.raises(AssertionError, match="finite differences give"):
        here(lambda v: ops.wrong_gradient(v.read_value()), samples=[(total,)], checks=["gradient"])


def test_function_from_a_notebook_cell_is_sent_with_its_source(monkeypatch):
    cell = "def op(x):\n    if x[0, 0] > 0:\n        x = x * x\n    return x\n"
    name, defined = "/no/such/folder/cell.py", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    exec(compile(cell, name, "exec"), defined)
    check_op(defined["op"], [(X,)], np.square, checks=["values", "function"])


def test_closures_classes_and_decorated_functions_reach_the_other_process():
    class Shift:
        def __init__(self, by):
            super().__init__()
            self.by = tf.Variable(by)

        @staticmethod
        @tf.custom_gradient
        def square(x):
            return ops.no_gradient(x), lambda gradient: 2 * x * gradient

        def __call__(self, x, factor, mode):
            return {"y": tf.function(self.square)(x) * factor + self.by} if mode == "on" else None

    checks = ["values", "gradient", "saved_model"]
    report = check_op(Shift(1.0), [(X, 2, "on")], lambda x, k, _: k * x * x + 1, checks=checks)
    assert report.passed == ["call", *checks]


def square_if_positive(x):
    if tf.reduce_sum(x) > 0:
        return ops.sound(x)
    return x


def test_test_module_is_sent_with_its_source_and_not_run_again():
    module = __name__

    def reference(x):
        assert module not in sys.modules
        return x * x

    # Only AutoGraph can trace the `if`, and it reads the source.
    check_op(square_if_positive, [(X,)], reference, checks=["values", "function"])
    assert not cloudpickle.list_registry_pickle_by_value()


def test_each_call_has_a_new_process_in_the_callers_present_folder(monkeypatch, tmp_path):
    check_op(ops.sets_factor, [(ONE,)], checks=["dtypes"])
    monkeypatch.chdir(tmp_path)
    np.save("expected.npy", X)
    check_op(ops.uses_factor, [(X,)], lambda x: np.load("expected.npy"), checks=["values"])


def test_fork_server_is_replaced_only_if_dead_or_in_another_environment():
    check_op(ops.sound, [(X,)], checks=["dtypes"])
    server = fork_server._server
    assert server.suits(server.settings | {"PYTEST_CURRENT_TEST": "another"})
    assert not server.suits(server.settings | {"TF_XLA_FLAGS": "another"})
    with subprocess.Popen(["true"]) as ended:
        pass
    assert not replace(server, process=ended).suits(server.settings)


def test_only_another_process_needs_cloudpickle(monkeypatch):
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    monkeypatch.delitem(sys.modules, "tfop.testing.op_pickler", raising=False)
    assert "values" in here(ops.sound, reference=np.square, checks=["values"]).passed
    for options in ({"isolate": True}, {"checks": ["saved_model"]}):
        with pytest.raises(ImportError, match="pip install cloudpickle"):
            here(ops.sound, **options)


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": []}, "samples is empty"),
        ({"samples": [X]}, r"write \(x,\)"),
        ({"op": X}, "must be callables"),
        ({"checks": ["grad"]}, "'grad'. Use: values, large"),
        ({"checks": []}, "nothing to run"),
        ({"wrt": 0}, r"as in wrt=\[0\]"),
        ({"wrt": ["x"]}, "must list the numbers of inputs"),
        ({"wrt": []}, "wrt is empty"),
        ({"wrt": [1]}, r"wrt holds 1, but the inputs are: 0 \(float32\)"),
        ({"wrt": [0], "op": tf.abs, "samples": [([1],)], "isolate": False}, "that input is int32"),
        ({"device": "GPU:7"}, "no device 'GPU:7'"),
        ({"op": lambda x: LOCK and x}, "cannot be sent.*isolate=False"),
    ],
)
def test_misuse_is_explained(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_op(**{"op": ops.sound, "samples": [(X,)], **arguments})
