"""Lists, broadcasting, and inputs that decide a shape, with the ops of data/list_ops.cc."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from lists import ops

from tests.ops.drawn_cases import seeded, values
from tests.ops.in_tensorflow.asserts import assert_equal, static_shapes

Invalid = tf.errors.InvalidArgumentError
X = values((5, 3), np.float32)


def test_short_and_long_lists_of_inputs():
    for count in (1, 2, 17, 300):
        terms = [X + i for i in range(count)]
        assert_equal(ops.sum_all(terms), sum(terms))


def test_lists_of_outputs():
    for part, expected in zip(ops.cut(X, [1, 0, 4], 3), np.split(X, [1, 1]), strict=True):
        assert_equal(part, expected)
    copies = ops.copies(["a", "b" * 50], N=40)
    assert [each.numpy().tolist() for each in copies] == [[b"a", b"b" * 50]] * 40


def test_lists_of_two_lengths_beside_tensors():
    def weigh(x):
        return ops.weigh([x + 1, x[0]], 2.0, [1, 2, 3])

    for (first, second), count in (weigh(X), tf.function(weigh)(tf.constant(X))):
        assert_equal(first, 2 * X + 2)
        assert_equal(second, 2 * X[0])
        assert count == 3
    assert static_shapes(weigh, [None, 3]) == [[None, 3], [3], []]


def test_graph_knows_the_shapes():
    assert static_shapes(lambda x: ops.copies(x, N=2), [None, 4]) == [[None, 4]] * 2
    for shapes, expected in [
        (([None, 1], [3]), [None, 3]),
        (([None, 1], [7, None]), [7, None]),
        (([1], [None], [1]), [None]),
        (([2], None), None),
    ]:
        assert static_shapes(lambda *xs: ops.sum_all(xs), *shapes) == [expected]


def test_saved_model_keeps_the_lengths(tmp_path):
    model = tf.Module()
    model.f = tf.function(lambda x: ops.sum_all(ops.cut(x, [1, 4], 2)), [tf.TensorSpec([5, 3])])
    tf.saved_model.save(model, str(tmp_path))
    assert_equal(tf.saved_model.load(str(tmp_path)).f(X), X[:1] + X[1:])


def test_errors_name_the_item():
    message = r"terms\[1\] has the shape \[2\], which does not broadcast with \[5, 3\]"
    with pytest.raises(Invalid, match=message):
        ops.sum_all([X, X[0, :2]])
    with pytest.raises(ValueError, match=message):
        static_shapes(lambda *xs: ops.sum_all(xs), [5, 3], [2])
    with pytest.raises(Invalid, match="at least minimum 1"):
        ops.copies(X, N=0)


def assert_broadcasts_as_numpy(shapes, dtype):
    mask, a, b = values(shapes[0], int) > 0, values(shapes[1], dtype), values(shapes[2], dtype)
    b = np.asarray(b + 100, dtype)
    np.testing.assert_array_equal(ops.choose(mask, a, b), np.where(mask, a, b), strict=True)


@seeded
@given(
    mutually_broadcastable_shapes(num_shapes=3, max_dims=5, min_side=0, max_side=9),
    st.sampled_from([np.int16, np.float32, np.int64]),
)
def test_broadcasting(shapes, dtype):
    assert_broadcasts_as_numpy(shapes.input_shapes, dtype)


def test_broadcasting_across_blocks_and_threads():
    for whole in [(70_001, 3), (3, 70_001), (61, 7, 301), (41, 2500, 2), (600, 255)]:
        kept = np.ndindex((2,) * len(whole))
        parts = [tuple(np.where(keep, whole, 1).tolist()) for keep in kept]
        for first, second in zip(parts, parts[1:] + parts[:1], strict=True):
            assert_broadcasts_as_numpy([first, whole, second], np.float32)


def test_broadcasting_of_strings():
    chosen = ops.choose([[True], [False]], ["a", "b" * 40], "c")
    assert chosen.numpy().tolist() == [[b"a", b"b" * 40], [b"c", b"c"]]


def test_input_that_does_not_fit_the_output():
    with pytest.raises(Invalid, match=r"x has the shape \[5, 3\], but y"):
        ops.spread(X, [5, 4])


def test_values_decide_the_shape():
    for dtype in (np.int32, np.int64):
        assert_equal(ops.spread(X, dtype([2, 5, 3])), [X, X])
    assert ops.spread(1.0, np.int32([])).shape == []


def test_graph_knows_which_sizes_are_constant():
    def shape(size, *inputs):
        return static_shapes(lambda *given: ops.spread(1.0, size(*given)), *inputs)[0]

    assert shape(lambda: [2, 3]) == [2, 3]
    assert shape(lambda n: [n, 3], tf.TensorSpec([], tf.int32)) == [None, 3]
    assert shape(tf.shape, [4, 5]) == [4, 5]
    assert shape(tf.identity, tf.TensorSpec([2], tf.int64)) == [None, None]
    assert shape(tf.identity, tf.TensorSpec(None, tf.int64)) is None
    assert static_shapes(lambda x: ops.cut(x, [1, 4], 2), [None, 3]) == [[1, 3], [4, 3]]


def test_bad_sizes():
    for size, message in [
        ([-1], "negative size"),
        ([-(2**63)], "out of range"),
        ([2**40, 2**40], "too large"),
        ([[1]], "size must have rank 1"),
        ([1] * 300, "at most 253"),
    ]:
        with pytest.raises(Invalid, match=message):
            ops.spread(1.0, np.int64(size))
    with pytest.raises(ValueError, match="add up to 5"):
        static_shapes(lambda: ops.cut(X, [1, 1], 2))
