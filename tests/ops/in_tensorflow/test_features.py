"""Tensors, attributes, shapes and errors, with the ops of data/portable_ops.cc."""

import numpy as np
import pytest
import tensorflow as tf
from features import ops

from tests.ops.in_tensorflow.asserts import assert_equal, static_shapes

NUMBERS = [
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("half", "bfloat16", "float32", "float64", "complex64", "complex128", "bool"),
]


@pytest.mark.parametrize("dtype", NUMBERS)
def test_each_dtype(dtype):
    x = tf.constant(np.array([[0, 1, 2], [-3, 4, 5]]).astype(tf.as_dtype(dtype).as_numpy_dtype))
    y = ops.test_backwards(x)
    assert y.dtype == x.dtype
    assert y.numpy().tobytes() == x.numpy().ravel()[::-1].tobytes()


def test_strings_of_each_length_stay_usable():
    words = [bytes(range(length)) for length in range(40)] + [b"x" * 100_000]
    result = ops.test_backwards(words)
    assert result.numpy().tolist() == words[::-1]
    assert tf.strings.reduce_join(result + "!").numpy() == b"!".join(words[::-1]) + b"!"


def test_scalar_empty_and_deep_tensors():
    for shape in [(), (0, 3), (1,) * 11 + (2,)]:
        assert_equal(ops.convert(tf.ones(shape)), np.ones(shape))


@pytest.mark.parametrize("dtype", [tf.half, tf.bfloat16])
def test_16_bit_floats_convert_as_in_tensorflow(dtype):
    every = tf.bitcast(np.arange(2**16, dtype=np.uint16), dtype)
    wide = every.numpy().astype(np.float32)
    assert_equal(ops.convert(every), wide)
    ties = (wide.view(np.uint32) + (0x1000 if dtype == tf.half else 0x8000)).astype(np.uint32)
    drawn = np.random.default_rng(0).integers(0, 2**32, 500_000, np.uint32)
    x = np.concatenate([ties - 1, ties, ties + 1, drawn]).view(np.float32)
    with np.errstate(all="ignore"):
        expected = x.astype(dtype.as_numpy_dtype).astype(np.float32)
    assert_equal(ops.convert(x, target=dtype).numpy().astype(np.float32), expected)


def test_other_dtype_is_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not in the list of allowed"):
        ops.convert(tf.constant([1]))


def test_unknown_function_lists_the_others():
    with pytest.raises(AttributeError, match=r"has no backwards. Use: .*test_backwards"):
        ops.backwards(1)


def test_outputs_that_depend_on_data():
    distinct, totals, ranges = ops.tally(["b", "a", "b"], [1, 2, 4])
    assert distinct.numpy().tolist() == [b"a", b"b"]
    assert_equal(totals, [2, 5])
    assert_equal(ranges, [[0, 1], [0, 2], [1, 5]])
    assert ops.tally([], []).distinct.shape == [0]


def test_reuses_an_input_only_if_nothing_else_holds_it():
    x = tf.range(100, dtype=tf.int64)
    y, reused = tf.function(lambda x: ops.increment(ops.increment(x).y))(x)
    assert_equal(y, np.arange(2, 102))
    assert reused
    assert not ops.increment(x).reused
    assert_equal(x, np.arange(100))


def assert_described_as(expected, **attributes):
    assert ops.describe(**attributes).whole.numpy().decode() == expected
    assert static_shapes(lambda: ops.describe(**attributes)) == [[], [len(expected.encode())]]


def test_default_attributes():
    assert_described_as(f'1 -3 {-(2**63)} 0.1 it\'s "a"\\\n 1 [1, 0][4, 5][][, b, c]')


def test_given_attributes():
    assert_described_as(
        f"0 127 {2**40} -2.5  0 [][-1, 9][0.5, inf][a\\0b, é]",
        flag=False,
        small=127,
        big=2**40,
        ratio=-2.5,
        text="",
        mode="slow",
        flags=[],
        pair=[-1, 9],
        ratios=[0.5, np.inf],
        words=["a\0b", "é"],
    )


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("small", 128, "small is 128, which is out of"),
        ("small", 13, "small is unlucky"),
        ("pair", [1], "pair must have 2 elements"),
        ("mode", "other", "slow"),
    ],
)
def test_bad_attribute(name, value, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        ops.describe(**{name: value})
    with pytest.raises(ValueError, match=message):
        static_shapes(lambda: ops.describe(**{name: value}))


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("big", 2.7, "an integer"),
        ("big", 2**63, "an integer of 64 bits"),
        ("ratio", np.complex64(1j), "a number"),
        ("flag", 2, "a bool"),
        ("words", "mean", "a list, each item a string"),
    ],
)
def test_attribute_that_would_be_misread(name, value, wanted):
    with pytest.raises(TypeError, match=f"Describe: {name} must be {wanted}"):
        ops.describe(**{name: value})


def test_numpy_array_of_strings_as_an_attribute():
    assert ops.describe(words=np.array(["mean", "max"])).whole.numpy().endswith(b"[mean, max]")


def test_gradient_gets_the_attributes_that_the_op_got():
    @tf.RegisterGradient("Stored")
    def _(op, gradient):
        return tf.constant(op.get_attr("most") + op.get_attr("rate"), tf.float64)

    def slope(x, **attributes):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = ops.stored(x, **attributes)
        return tape.gradient(y, x)

    x = tf.constant(1, tf.float64)
    for run in (slope, tf.function(slope)):
        assert float(run(x, most=0.3, rate=0.7)) == float(np.float32(0.3)) + 0.7
        assert float(run(x)) == float(np.float32(1 - 1e-7)) + 0.1


def test_state_is_built_once():
    function = tf.function(lambda: ops.count_inits())
    assert function() == function()


def test_static_shapes_of_several_inputs_and_outputs():
    assert static_shapes(ops.tally, tf.TensorSpec(None, tf.string), [7]) == [[None], [None], [7, 2]]
    with pytest.raises(ValueError, match="keys and weights must have the same shape"):
        static_shapes(ops.tally, tf.TensorSpec([6], tf.string), [7])


def test_static_shapes_with_unknown_sizes():
    for given, flat, halved in [
        ([2, 6], [12], [2, 3]),
        ([None, 1], [None], [None]),
        ([2, None], [None], None),
        (None, [None], None),
    ]:
        both = static_shapes(lambda x: (ops.test_backwards(x), ops.halve(x)), given)
        assert both == [flat, halved]


def test_static_shape_in_a_dataset():
    dataset = tf.data.Dataset.range(3).map(lambda _: ops.describe(text="").bytes)
    assert [item.shape for item in dataset] == [dataset.element_spec.shape] * 3


@pytest.mark.parametrize("in_worker", [False, True])
def test_each_error_code(in_worker):
    for code in range(1, 17):
        kind = tf.compat.v1.errors.exception_type_from_error_code(code)
        with pytest.raises(kind, match=rf"Code {code}, in \[64\]"):
            ops.fail(code, in_worker=in_worker)


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [
        (20, tf.errors.ResourceExhaustedError, "out of memory"),
        (21, tf.errors.InternalError, "From a library"),
        (22, tf.errors.OutOfRangeError, "vector"),
        (23, tf.errors.UnknownError, "no std::exception"),
        (24, tf.errors.InvalidArgumentError, "index 24 is outside how"),
        (25, tf.errors.InvalidArgumentError, r"\\xff\\0!"),
        (30, tf.errors.InternalError, "did not allocate late"),
        (31, tf.errors.InvalidArgumentError, "negative size"),
        (32, tf.errors.InternalError, r"but the shape rule gives \[\?\]"),
        (33, tf.errors.InvalidArgumentError, "too large"),
        (34, tf.errors.ResourceExhaustedError, "-1 elements"),
        (36, tf.errors.InternalError, "allocated twice"),
        ([0], tf.errors.InvalidArgumentError, "how must have rank 0"),
    ],
)
def test_other_failures(how, kind, message):
    for function in (ops.fail, tf.function(ops.fail)):
        with pytest.raises(kind, match=message):
            function(tf.constant(how), in_worker=True)
