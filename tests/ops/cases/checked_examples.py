"""check_op on every example op. test_check_op.py runs this where they are built."""

import features
import numpy as np
import pytest
import scale
import tensorflow as tf
from lists import ops as lists
from segmentation_ops.python.ops._op_loader import load_ops

from tensorflow_zero_out import zero_out
from tests.ops.cases.example_cases import DTYPES, EXAMPLES, IMAGES, VALUES, floats, pool
from tfop.testing import check_op


def keep_one(x, index):
    return np.where(np.arange(x.size).reshape(x.shape) == index, x, np.zeros_like(x))


ALL = EXAMPLES | {
    "zero_out": (zero_out, [(VALUES.astype(t.as_numpy_dtype), 7) for t in DTYPES], keep_one)
}


@pytest.mark.parametrize("name", ALL)
def test_example_passes(name):
    report = check_op(*ALL[name])
    print(report)
    skipped = {"zero_out": {"xla", "jax", "lite"}, "time_two": {"jax", "lite"}}
    assert set(report.skipped) - {"state", "gpu", "claims", "torch"} == skipped.get(name, set())


TERMS = [VALUES.astype(np.float32), VALUES[0].astype(np.float32)]
WITH_LISTS = {
    "list": (lists.sum_all, (TERMS,), sum),
    "sizes": (lists.cut, (TERMS[0], np.int64([1, 2]), 2), lambda x, rows, _: np.split(x, rows[:1])),
    "shape": (lists.spread, (TERMS[1], np.int32([2, 5])), np.broadcast_to),
    "broadcast": (lists.choose, (VALUES[:, :1] > 0, *TERMS), np.where),
}


@pytest.mark.parametrize("name", WITH_LISTS)
def test_lists_sizes_and_broadcasting_pass(name):
    op, sample, reference = WITH_LISTS[name]
    required = ["xla", "bounds", "saved_model", "threads", "jax", "lite"]
    check_op(op, [sample], reference, require=required)


WAVES = (TERMS[0] + 1j * TERMS[1]).astype(np.complex64)
# The function, its sample, and the checks that do not apply.
ELSEWHERE = {
    "attributes": (lambda: lists.echo(True, [3, 2**40], 1 - 1e-7, "é"), (), []),
    "defaults": (lists.echo, (), []),
    "complex": (features.ops.test_backwards, (WAVES,), []),
    "dtype": (lambda x: features.ops.convert(x, target=tf.half), (TERMS[0],), []),
    "two lists": (lambda x: lists.weigh([x, x[0]], 2.0, [[1], [2]]), (TERMS[0],), []),
    "variable": (lambda v, x: lists.sum_all([v, x]), (tf.Variable(TERMS[0]), TERMS[1]), []),
    "bfloat16": (features.ops.test_backwards, (tf.cast(VALUES, tf.bfloat16),), ["lite"]),
    "strings": (features.ops.tally, (np.array(["b", "a", "b"]), np.float32([1, 2, 4])), ["jax"]),
    "not in TFLite": (lambda x: tf.linalg.det(lists.sum_all([x])), (TERMS[0][:, :3],), ["lite"]),
}


@pytest.mark.parametrize("name", ELSEWHERE)
def test_jax_and_tflite_raise_no_false_alarm(name):
    op, sample, skipped = ELSEWHERE[name]
    report = check_op(op, [sample], checks=["jax", "lite"])
    assert report.skipped == skipped, report


def test_wrong_broadcast_in_a_list_fails():
    with pytest.raises(AssertionError, match=r"values.*\(\[float32\[3, 5\], float32\[5\]\]\)"):
        check_op(lists.sum_all, [(TERMS,)], lambda xs: xs[0] + xs[1][::-1], checks=["values"])


def test_state_from_an_asset_passes(tmp_path):
    (tmp_path / "table").write_bytes(b"abc")
    table = tf.saved_model.Asset(tmp_path / "table")
    report = check_op(
        lambda at: lists.look_up(table, at).found,
        [(np.int32([2, 0, 1]),)],
        lambda at: at + ord("a"),
        require=["saved_model", "concurrent"],
    )
    assert "xla" in report.skipped


def test_gradient_that_xla_cannot_compile_is_no_failure():
    @tf.custom_gradient
    def twice(x):
        return lists.sum_all([x, x]), lambda g: tf.numpy_function(np.add, [g, g], g.dtype)

    assert "PyFunc has no XLA" in check_op(twice, [(TERMS[0],)], checks=["xla"])["xla"].detail


def test_dynamic_output_skips_xla_with_the_reason():
    report = check_op(scale.ops.select_by_sign, [(TERMS[0],)], checks=["xla"])
    assert "kept is a DynamicOutput" in report["xla"].detail


def test_the_loaders_wrapper_reaches_the_other_process_with_its_static_shapes():
    ops = load_ops("segmentation_ops")

    def pooled(x):
        y, _ = ops.max_pooling_with_argmax2d(x, filter_size=[2, 2], strides=[2, 2], padding="VALID")
        assert y.shape == [2, 2, 3, 3]  # In a graph, only the wrapper knows this.
        return y

    check_op(pooled, floats(IMAGES), lambda x: pool(x)[0], checks=["values", "function"])
