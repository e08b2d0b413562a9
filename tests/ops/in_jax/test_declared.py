"""What a declaration gives in JAX. The agreement test has the plain values of these ops."""

import pickle
import re
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from declared import affine, arrange, product, running_sum
from declared.python.ops._declared_ops_functions import register_gradient
from declared.python.ops._runtime.for_jax import primitives
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

X = jnp.arange(96, dtype=jnp.float32).reshape(4, 6, 4) / 4
W = jnp.array([1, -2, 0.5, 3])
AUTO = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
DEFAULT = jax.make_mesh((2, 2), ("a", "b"))  # Its axes are explicit in later versions.


@register_gradient("Agreed>RunningSum")
def _(op, d_y):
    return running_sum(d_y, not op.get_attr("backwards"))


def assert_same(found, expected):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6)


def with_gradients(function):
    def both(*inputs):
        y, backward = jax.vjp(function, *inputs)
        return y, backward(y)

    return jax.jit(both)


def test_function_answers_in_kind():
    assert isinstance(affine(np.ones(4, np.float32), W, [1.0] * 4), jax.Array)
    result = pickle.loads(pickle.dumps(arrange(W, (None, 2), jnp.float32)))
    assert isinstance(result.y, jax.Array) and result.y.shape == (2, 2) and result.is_alike


def test_this_jax_takes_the_primitives():
    assert primitives.work()


# Each has a function of the ops, the same in jnp, and inputs.
MAPPED = {
    "matrices": (jax.vmap(affine, (0, None)), jnp.multiply, (X, W)),
    "vectors": (jax.vmap(affine, (0, None, None)), lambda x, w, b: x * w + b, (X[0], W, W)),
    "nested": (jax.vmap(jax.vmap(affine, (0, None)), (1, None), 1), jnp.multiply, (X, W)),
    "elementwise": (jax.vmap(product, (0, None)), lambda a, b: a[:, None, None] * b, (W, X[0])),
    "no shape tells": (jax.vmap(running_sum), partial(jnp.cumsum, axis=-1), (X[0],)),
}


@pytest.mark.parametrize("case", MAPPED)
def test_vmap_and_its_gradient_are_one_call_each(case):
    function, reference, inputs = MAPPED[case]
    text = with_gradients(function).lower(*inputs).compile().as_text()
    assert text.count("custom_call_target") == 2 and "while" not in text
    assert_same(with_gradients(function)(*inputs), with_gradients(reference)(*inputs))


def test_gradient_for_each_example_is_not_summed():
    def slopes(function):
        return jax.vmap(jax.grad(lambda w, x: (function(x, w) ** 2).sum()), (None, 0))(W, X)

    assert_same(slopes(affine), slopes(jnp.multiply))


SHARDED = {
    "rows": (affine, jnp.multiply, (X, W), P(("a", "b"))),
    "one axis of the mesh": (affine, jnp.multiply, (X, W), P("b")),
    "mapped rows": (*MAPPED["matrices"], P(("a", "b"))),
    "mapped vectors": (jax.vmap(affine, (0, None)), jnp.multiply, (X[:, 0], W), P(("a", "b"))),
    "every axis": (product, jnp.multiply, (X, W[:1]), P("a", "b")),
}


@pytest.mark.skipif(jax.__version_info__ < (0, 7), reason="A batch stays sharded from JAX 0.7 on.")
@pytest.mark.parametrize("mesh", [AUTO, DEFAULT], ids=["auto", "default"])
@pytest.mark.parametrize("case", SHARDED)
def test_batch_stays_sharded(case, mesh):
    function, reference, (x, weight), spec = SHARDED[case]
    inputs = jax.device_put((x, weight), (NamedSharding(mesh, spec), NamedSharding(mesh, P())))
    compiled = with_gradients(function).lower(*inputs).compile()
    assert not re.search("all-gather|all-to-all|while", compiled.as_text())
    y, gradients = compiled(*inputs)
    assert y.sharding.is_equivalent_to(inputs[0].sharding, y.ndim)
    assert_same((y, gradients), with_gradients(reference)(x, weight))


@pytest.mark.skipif(jax.__version_info__ < (0, 7), reason="A batch stays sharded from JAX 0.7 on.")
def test_gradient_is_summed_over_the_devices_of_a_mesh_that_is_in_force():
    expected = with_gradients(jnp.multiply)(X, W)
    with jax.set_mesh(DEFAULT):
        assert_same(with_gradients(affine)(*jax.device_put((X, W), (P("a"), P()))), expected)


@pytest.mark.parametrize("mesh", [AUTO, DEFAULT], ids=["auto", "default"])
def test_axis_that_is_no_batch_is_not_split(mesh):
    for x, spec in [(W, P("a")), (X, P("a", None, "b"))]:
        sharded = jax.device_put(x, NamedSharding(mesh, spec))
        assert_same(with_gradients(running_sum)(sharded), with_gradients(running_sum)(x))
        assert_same(running_sum(sharded), jnp.cumsum(x, -1))


def test_complex_gradient_is_that_of_jaxs_own_product():
    inputs = jnp.array([1 + 2j, 3j]), jnp.array(2 - 1j, jnp.complex64)
    assert_same(with_gradients(product)(*inputs), with_gradients(jnp.multiply)(*inputs))


DERIVATIVES = {
    "jvp": lambda f: jax.jvp(f, (W,), (W,))[1],
    "jacfwd": lambda f: jax.jit(jax.jacfwd(f))(W),
    "hessian": lambda f: jax.hessian(lambda x: (f(x) ** 3).sum())(W),
    "jacfwd twice": lambda f: jax.jacfwd(jax.jacfwd(lambda x: f(x) ** 2))(W),
    "grad twice": lambda f: jax.grad(lambda x: jax.grad(lambda x: (f(x) ** 3).sum())(x).sum())(W),
}


@pytest.mark.parametrize("derivative", DERIVATIVES)
def test_higher_derivative_works_or_names_the_op_that_lacks_a_gradient(derivative):
    derive = DERIVATIVES[derivative]
    assert_same(derive(running_sum), derive(jnp.cumsum))
    with pytest.raises(NotImplementedError, match="Agreed>AffineGrad has no gradient"):
        derive(lambda x: affine(x, W))


def test_forward_mode_on_a_sharded_batch():
    x = jax.device_put(X, NamedSharding(AUTO, P("a")))
    assert_same(jax.jit(lambda x: jax.jvp(running_sum, (x,), (x,))[1])(x), jnp.cumsum(X, -1))


def test_gradient_needs_no_primitives(monkeypatch):
    monkeypatch.setattr(primitives, "work", lambda: False)
    mapped = jax.vmap(partial(product, factor=7), (0, None))  # No other test compiles this call.
    assert_same(with_gradients(mapped)(X, W), with_gradients(lambda a, b: 7 * a * b)(X, W))
