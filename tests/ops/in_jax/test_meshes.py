"""Portable ops in JAX on several devices, and stateful ones."""

import itertools
import re
from contextlib import suppress
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from features.python.ops._jax_loader import load_jax_ops as load_features
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from lists.python.ops._jax_loader import load_jax_ops as load_lists
from lists.python.ops._runtime.for_jax import internals
from segmentation_ops import max_pool_with_argmax, max_unpool

if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map

VERSION = jax.__version_info__[:2]
features, ops = load_features("features"), load_lists("lists")
AUTO = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
DEFAULT = jax.make_mesh((2, 2), ("a", "b"))  # Its axes are explicit in later versions.
X = np.arange(16, dtype=np.float32).reshape(4, 4) / 4 - 1
Y = X[::-1].T * X + 1
needs_explicit_axes = pytest.mark.skipif(
    VERSION < (0, 10), reason="Explicit axes and unreduced arrays need JAX 0.10."
)


@ops.register_gradient("Weigh")
def _(op, *gradients):
    *xs, factor, _ = op.inputs
    gradients = gradients[: len(xs)]
    of_factor = ops.sum_all([g * x for g, x in zip(gradients, xs, strict=True)])
    return *ops.weigh(gradients, factor, [0]).ys, of_factor, None


@ops.register_gradient("SumAll")
def _(op, gradient):
    return [gradient] * len(op.inputs)


@ops.register_gradient("Spread")
def _(op, gradient):
    return gradient.sum(0), None


@ops.register_gradient("Ticket")
def _(op, gradient):
    return jnp.ones(op.inputs[0].shape)


def ours(x, y):
    """It has lists, a constant input, an input that decides a shape, and a second gradient."""
    return ops.spread(ops.sum_all(ops.weigh([x, y], x, [0]).ys), (2, *x.shape))[1]


def theirs(x, y):
    return x * x + y * x


def placed(mesh, array, spec):
    return jax.device_put(array, NamedSharding(mesh, spec))


def with_gradients(function, x, y):
    """The result, the first gradients, and a second one. The weights differ between devices."""

    def loss(x, y):
        return (function(x, y) ** 2 * Y).sum()

    def second(x, y):
        # The oldest shard_map fails if a second gradient drops a part of any custom_vjp's first.
        of = (1,) if hasattr(jax, "shard_map") else (0, 1)
        return jax.grad(lambda x: (sum(jax.grad(loss, of)(x, y)) * X).sum())(x)

    return function(x, y), jax.grad(loss, (0, 1))(x, y), second(x, y)


def assert_agrees(program, *inputs):
    """`program` takes the function under test, and then the inputs."""
    found, expected = (jax.jit(partial(program, f))(*inputs) for f in (ours, theirs))
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-5)


def test_gradients_under_shard_map():
    for specs in [
        (P("a", "b"), P("a", "b")),
        (P("a"), P("b")),
        (P(), P(("a", "b"))),
        (P("b"), P()),
    ]:

        def program(f, x, y, specs=specs):
            def shard(x, y):
                return jnp.resize(f(x[:1, :2], y[:1, :2]), (2, 2))

            split = shard_map(shard, mesh=AUTO, in_specs=specs, out_specs=P("a", "b"))
            return with_gradients(split, x, y)

        assert_agrees(program, X, Y)


@pytest.mark.long("frameworks")
def test_result_of_unsplit_inputs_is_unsplit():
    def program(f, x, y):
        return with_gradients(shard_map(f, mesh=AUTO, in_specs=P(), out_specs=P()), x, y)

    assert_agrees(program, X, Y)


@pytest.mark.long("frameworks")
def test_shard_map_outside_jit():
    def gradient(f):
        split = shard_map(f, mesh=AUTO, in_specs=P("a"), out_specs=P("a"))
        return jax.grad(lambda x: (split(x, Y) * Y).sum())(X)

    np.testing.assert_allclose(gradient(ours), gradient(theirs))


@pytest.mark.long("frameworks")
def test_scan_and_vmap_in_shard_map():
    def program(f, x, y):
        def shard(x, y):
            return jax.lax.scan(lambda c, _: (jax.vmap(f)(c, y) / 4, None), x, length=2)[0]

        split = shard_map(shard, mesh=DEFAULT, in_specs=P("a"), out_specs=P("a"))
        return jax.grad(lambda x: (split(x, y) * y).sum())(x)

    assert_agrees(program, placed(DEFAULT, X, P("a")), placed(DEFAULT, Y, P("a")))


@needs_explicit_axes
@pytest.mark.long("frameworks")
def test_shard_map_over_one_of_two_axes():
    def program(f, x, y):
        split = shard_map(f, in_specs=P("a"), out_specs=P("a"), axis_names={"a"})
        return with_gradients(split, x, y)

    with jax.set_mesh(DEFAULT):
        assert_agrees(program, *(placed(DEFAULT, x, P("a", "b")) for x in (X, Y)))


@needs_explicit_axes
@pytest.mark.long("frameworks")
def test_unreduced_input_is_refused():
    terms = P(unreduced={"b"})
    with jax.set_mesh(DEFAULT):
        x, y = placed(DEFAULT, X, P(None, "b")), placed(DEFAULT, Y, P("b"))
        for f in (ours, shard_map(ours, in_specs=terms, out_specs=P())):
            with pytest.raises(TypeError, match="Weigh cannot take an unreduced"):
                jax.jit(lambda x, y, f=f: f(*[jnp.dot(x, y, out_sharding=terms)] * 2))(x, y)


def on_each_mesh(program, *specs):
    for mesh, spec in itertools.product((AUTO, DEFAULT), specs):
        inputs = placed(mesh, X, spec[0]), placed(mesh, Y, spec[1])
        assert_agrees(program, *inputs)
        if hasattr(jax, "set_mesh"):
            with jax.set_mesh(mesh):
                assert_agrees(program, *inputs)


@pytest.mark.long("frameworks")
def test_gradients_of_sharded_inputs():
    on_each_mesh(with_gradients, (P("a", "b"), P()))


def test_vmap_over_a_sharded_axis():
    def program(f, x, y):
        rows = jax.vmap(f)
        return rows(x, y), jax.grad(lambda x: (rows(x, y) * y).sum())(x)

    on_each_mesh(program, (P("a"), P("a")), (P("a", "b"), P("a", "b")))


@pytest.mark.long("frameworks")
def test_scan_carries_a_sharded_result():
    def program(f, x, y):
        step = lambda c, _: (sum_all([c, y]), None)  # noqa: E731
        sum_all = ops.sum_all if f is ours else sum
        return jax.lax.scan(step, x, length=2)[0]

    on_each_mesh(program, (P("a"), P()))


@pytest.mark.long("frameworks")
def test_gradient_that_gathers_and_scatters_outside_jit():
    gradient = jax.grad(lambda x: (max_unpool(*max_pool_with_argmax(x)) ** 2).sum())
    images = Y.reshape(2, 2, 4, 1)
    with jax.set_mesh(DEFAULT) if hasattr(jax, "set_mesh") else DEFAULT:
        found = gradient(placed(DEFAULT, images, P("a")))
    np.testing.assert_array_equal(found, gradient(images))


def ticket(x=0.0):
    return ops.ticket(jnp.float32(x))


def slow_then_quick(x):
    """The later calls are ready first, and would end first. XLA overlaps only large arrays."""
    first = ticket(jnp.sin(x + jnp.arange(1000.0)) ** 2 / 100)
    ticket(x * jnp.arange(1000.0))  # It counts, though nothing uses it.
    return jnp.stack([first, ticket()])


def relative(function, *inputs):
    """The numbers that a function draws, as if it were the first, and how many it draws."""
    before = int(ticket())
    return (np.asarray(function(*inputs)) - before).tolist(), int(ticket()) - before - 1


def test_order_and_count():
    def scan(x):
        return jax.lax.scan(lambda c, _: (c, slow_then_quick(c)), x, length=2)[1]

    def loop(x):
        return jax.lax.while_loop(lambda c: c[1] == 0, lambda _: slow_then_quick(x), jnp.zeros(2))

    def branch(x):
        return jax.lax.cond(x < 1, slow_then_quick, lambda _: jnp.zeros(2), x)

    def program(x):
        return jnp.vstack([slow_then_quick(x), scan(x), loop(x), branch(x), slow_then_quick(x)])

    expected = [[first, first + 2] for first in range(1, 18, 3)], 18
    assert relative(program, 0.0) == expected
    assert relative(jax.jit(program), 0.0) == expected


def test_call_of_which_nothing_is_returned():
    unused = jax.jit(lambda: [ticket(20.0), None][1])
    assert relative(lambda: unused() or ticket()) == (2, 2)


def test_vmap_calls_for_each_row_even_of_a_shared_input():
    rows = jax.vmap(slow_then_quick)
    for function in (rows, jax.jit(rows)):
        assert relative(function, jnp.zeros(2)) == ([[1, 5], [2, 6]], 6)


def drawn_under_grad(function):
    """Each number is a factor of one element, so the gradient holds those that were used."""
    return relative(jax.jit(jax.grad(lambda w: function(w).sum())), jnp.zeros((2, 2)))


def test_gradients_call_once():
    def weighed(w):
        return w * slow_then_quick(jax.lax.stop_gradient(w.sum()))

    assert drawn_under_grad(weighed) == ([[1, 3], [1, 3]], 3)
    assert drawn_under_grad(jax.checkpoint(weighed)) == ([[1, 3], [1, 3]], 3)
    assert drawn_under_grad(jax.vmap(weighed)) == ([[1, 5], [2, 6]], 6)
    second = jax.grad(lambda x: jax.grad(lambda x: ticket(x) * x)(x))
    assert relative(second, 0.0)[1] == 1


def test_gradient_of_a_scan():
    def scan(w):
        return jax.lax.scan(lambda c, row: (c, row * slow_then_quick(0.0)), 0, w)[1]

    for function, oldest in ((scan, (0, 10)), (jax.checkpoint(scan), (0, 12))):
        try:
            assert drawn_under_grad(function) == ([[1, 3], [4, 6]], 6)
        except NotImplementedError as error:
            assert oldest > VERSION
            assert re.search("Ticket is stateful.*before the scan", str(error))
    square = lambda x: jax.lax.scan(lambda c, _: (c * c, None), x, length=2)[0]  # noqa: E731
    assert jax.grad(jax.checkpoint(square))(2.0) == 32


def test_ops_of_two_packages_share_an_order():
    program = jax.jit(lambda: (ticket(), features.count_inits()))
    assert len(program.trace().jaxpr.effects) == 1
    program()


def test_sharded_input_is_refused():
    for mesh, function in itertools.product((AUTO, DEFAULT), (ops.ticket, jax.vmap(ops.ticket))):
        with pytest.raises(NotImplementedError, match=r"Ticket is stateful.*jax.shard_map"):
            jax.jit(function)(placed(mesh, X * 0, P("a")))


def test_each_device_of_a_shard_map_makes_its_own_calls():
    def shard(x):
        return slow_then_quick(x[0, 0])[None]

    for spec in (P(), P("a", "b")):
        split = shard_map(shard, mesh=AUTO, in_specs=spec, out_specs=P(("a", "b")))
        numbers, count = relative(jax.jit(split), X * 0)
        assert (len(np.unique(numbers)), count) == (8, 12)
        assert all(first + 2 <= last for first, last in numbers), numbers
    with pytest.raises(ValueError, match="replicat"):
        jax.jit(shard_map(shard, mesh=AUTO, in_specs=P(), out_specs=P()))(X * 0)


@pytest.mark.skipif(
    VERSION < (0, 10), reason="Only a JAX from 0.10 on can be unknown to the loader."
)
def test_unknown_jax_runs_it_only_outside_transformations():
    with mock.patch.object(internals, "_primitive", lambda: AttributeError("moved")):
        x = jnp.zeros(7)  # No other test has compiled a call for this shape.
        first, second = ops.ticket(x + 3), ops.ticket(x)
        assert int(second) - int(first) == 1
        for function in (jax.jit(lambda _: ops.ticket(x)), jax.vmap(lambda _: ops.ticket(x))):
            with pytest.raises(NotImplementedError, match=r"Ticket.*moved.*outside jit"):
                function(x)


@pytest.mark.skipif(
    VERSION < (0, 10), reason="Only a JAX from 0.10 on can be unknown to the loader."
)
def test_other_scans_are_untouched_whatever_arguments_jax_passes():
    ops.ticket(X)
    loops = internals._private("lax.control_flow.loops")
    later_version = mock.Mock(return_value="hoisted")
    with mock.patch.object(loops, "_scan_known_hoisting", later_version, create=True):
        with suppress(TypeError, ValueError):  # The test of a stateful scan may fail there.
            internals._keep_calls_in_their_scans(internals._primitive(), object())
        assert loops._scan_known_hoisting is not later_version
        assert loops._scan_known_hoisting("body", [], 1, 2, more=3) == "hoisted"
    later_version.assert_called_with("body", [], 1, 2, more=3)
