"""Calling portable ops in JAX, also under its transformations."""

import inspect
import tempfile
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from features.python.ops._jax_loader import load_jax_ops as load_features
from lists.python.ops._jax_loader import load_jax_ops as load_lists
from lists.python.ops._runtime.for_jax.symbolic_shapes import symbolic_shapes
from segmentation_ops import max_pool_with_argmax, max_unpool

from tests.ops.drawn_cases import values

features, ops = load_features("features"), load_lists("lists")
X, IMAGE = values((5, 3), np.float32), values((2, 4, 6, 3), np.float32)


def assert_same(found, expected):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(np.asarray(a), np.asarray(b), strict=True)


def unpooled(x):
    return max_unpool(*max_pool_with_argmax(x))


def test_vmap_with_grad_and_jit_in_each_order():
    def loss(x):
        return (unpooled(x) ** 2).sum()

    batch = jnp.stack([IMAGE, -IMAGE, 2 * IMAGE])
    expected = np.stack([2 * unpooled(x) for x in batch])
    assert_same(jax.jit(jax.vmap(jax.grad(loss)))(batch), expected)
    assert_same(jax.grad(lambda xs: jax.vmap(jax.jit(loss))(xs).sum())(batch), expected)


def test_vmap_over_one_input_and_another_axis():
    added = jax.vmap(lambda x, y: ops.sum_all([x, y]), (1, None), 1)(X, X[:, 0])
    assert_same(added, X + X[:, :1])
    assert_same(jax.vmap(lambda row: ops.spread(row, [2, 3]))(X), np.stack([X, X], 1))


def test_second_gradient():
    first = jax.grad(lambda x: (unpooled(x) ** 3).sum())
    assert_same(jax.grad(lambda x: first(x).sum())(IMAGE), 6 * unpooled(IMAGE))


def test_gradient_of_lists_and_sizes():
    @ops.register_gradient("Cut")
    def _(op, *gradients):
        assert (op.get_attr("count"), op.inputs[1].tolist()) == (2, [1, 4])
        return jnp.concatenate(gradients), None

    found = jax.grad(lambda x: ops.cut(x, [1, 4], 2)[1].sum())(X)
    assert_same(found, np.float32([[0] * 3] + [[1] * 3] * 4))


def test_shapes_come_from_the_rule():
    shapes = jax.eval_shape(lambda x: ops.cut(x, [2, 0, 3], count=3), X)
    assert [each.shape for each in shapes] == [(2, 3), (0, 3), (3, 3)]


def test_symbolic_sizes():
    def shape(function, given):
        spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(given), jnp.float32)
        return str(jax.eval_shape(function, spec).shape)

    assert shape(unpooled, "b, 3, 4, c") == "(b, 4, 4, c)"
    assert shape(features.test_backwards, "b, 3") == "(3*b,)"
    with pytest.raises(NotImplementedError, match="compute_output_shape"):
        shape(features.test_backwards, "a, b")


@pytest.mark.parametrize("shape", ["5, 3", "b, 3"])
def test_export_names_the_way_out(shape):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), jnp.float32)
    with pytest.raises(NotImplementedError, match=r"SumAll cannot be exported.*SavedModel"):
        jax.export.export(jax.jit(lambda x: ops.sum_all([x, x])))(spec)


def test_symbolic_size_that_the_rule_rounds_is_refused():
    (size,) = jax.export.symbolic_shape("b")
    for rule in (lambda n: n + n % 2, lambda n: min(n, 100)):
        with pytest.raises(NotImplementedError, match="compute_output_shape"):
            symbolic_shapes("Op", [size], lambda sizes, rule=rule: [(rule(sizes[size]),)])


def test_parameters_are_those_of_tensorflow():
    assert str(inspect.signature(ops.cut)) == "(x, rows, count, name=None)"
    assert str(inspect.signature(ops.copies)) == "(x, N, name=None)"
    assert list(inspect.signature(features.convert).parameters)[1] == "target"


def test_dtypes():
    for dtype in (bool, np.int8, np.uint32, np.float16, jnp.bfloat16, np.complex64):
        assert_same(
            features.test_backwards(abs(X).astype(dtype)), abs(X).astype(dtype).ravel()[::-1]
        )
    assert_same(features.convert(X, target=jnp.bfloat16), X.astype(jnp.bfloat16))
    assert_same(ops.sum_all([1, X, [1.5, 2, 3]]), X + np.float32([2.5, 3, 4]))
    assert_same(ops.sum_all([[1, 2], 3]), np.int32([4, 5]))
    assert_same(ops.sum_all([X.astype(np.float64)]), X)


def test_lists_and_attributes():
    result = ops.weigh([X, X[0]], 2.0, [1, 2, 3])
    assert_same((result.ys, result.count), ([2 * X, 2 * X[0]], np.int32(3)))
    found = ops.echo(flag=True, numbers=np.array([-7, 9]), ratio=0.5, text='"é')
    assert_same(found, np.float32([1, 0.5, -7, 9, *'"é'.encode()]))
    assert [np.signbit(ops.echo(ratio=r)[1]) for r in (0.0, -0.0)] == [False, True]


def test_threads_and_state():
    visits, threads = features.visit()
    assert_same(visits, np.ones([100, 50], np.int32))
    assert threads > 1
    with tempfile.NamedTemporaryFile() as table, ThreadPoolExecutor(4) as pool:
        table.write(b"ab")
        table.flush()
        results = list(pool.map(lambda n: ops.look_up_in([1] * n, table.name), [1, 2, 3] * 5))
        assert {(int(r.found[0]), int(r.counts[0])) for r in results} == {(98, 1)}


def test_errors_of_the_op_keep_their_text():
    with pytest.raises(ValueError, match="input must have rank 4"):
        max_pool_with_argmax(jnp.asarray(X))
    with pytest.raises(ValueError, match="padding must be one of"):
        max_pool_with_argmax(jnp.asarray(IMAGE), 2, 2, "FULL")
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*positions are 0 to 3"):
        max_unpool(jnp.asarray(IMAGE), IMAGE * 0 + 4).block_until_ready()


def test_mistakes_are_explained():
    for call, kind, message in [
        (lambda: features.tally(["a"], [1.0]), NotImplementedError, "keys holds strings"),
        (lambda: features.increment([1]), TypeError, "jax_enable_x64"),
        (lambda: features.test_backwards(["a"]), NotImplementedError, "T is string"),
        (lambda: ops.sum_all([X > 0]), TypeError, "T is bool, but must be one of"),
        (lambda: ops.sum_all([X, X.astype(np.int32)]), TypeError, "int32, but must be float32"),
        (lambda: ops.sum_all([X.astype(np.int32), 1.5]), TypeError, "but must be int32"),
        (lambda: features.halve(b"1 2"), TypeError, "np.frombuffer"),
        (lambda: ops.cut(X, row=1), TypeError, r"cut\(\) got an unexpected .* 'row'"),
        (lambda: ops.sum_all(X), TypeError, "must be a list"),
        (lambda: ops.sum_all([]), ValueError, "from 1 to"),
        (lambda: ops.spread(X, [5.0, 3.0]), TypeError, "must be one of int32"),
        (lambda: jax.jit(ops.spread)(X, (5, 3)), TypeError, "size decides a shape"),
        (lambda: jax.jit(ops.echo)(ratio=1.0), TypeError, "make it a static argument"),
        (lambda: ops.echo(numbers=[1.5]), TypeError, "each item an integer"),
        (lambda: jax.grad(features.halve)(X[0, :1]), NotImplementedError, "register_gradient"),
        (lambda: ops.register_gradient("Absent"), LookupError, "one of the ops SumAll"),
    ]:
        with pytest.raises(kind, match=message):
            call()
