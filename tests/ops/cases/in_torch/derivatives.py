"""Autograd and torch.func, against the same arithmetic in PyTorch's own functions."""

import declared
import pytest
import torch
from lists.python.ops import _lists_ops_functions as lists
from torch.autograd import forward_ad
from torch.func import grad, hessian, jacfwd, jacrev, jvp, vmap
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

X, WEIGHT = torch.arange(6.0).reshape(2, 3) - 2, torch.tensor([1.0, 2.0, -3.0])


@declared.python.ops._declared_ops_functions.register_gradient("Agreed>RunningSum")
def _(op, d_y):
    return declared.running_sum(d_y, not op.get_attr("backwards"))


@declared.python.ops._declared_ops_functions.register_gradient("Agreed>ProductGrad")
def _(op, d_d_a, d_d_b):
    (d_y, a, b), factor = op.inputs, op.get_attr("factor")
    of_d_y = d_d_a * b + d_d_b * a
    return [factor * x for x in (of_d_y, d_y * d_d_b.conj(), d_y * d_d_a.conj())]


def ours(x):
    return declared.running_sum(declared.product(x * x, x[0], 0.5)).sin()


def theirs(x):
    return (0.5 * x * x * x[0]).cumsum(-1).sin()


def dual(f):
    def tangent(x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x + 1))).tangent

    return tangent


def total(f):
    return lambda x: f(x).sum()


def second_gradient(f):
    def run(x):
        x = x.clone().requires_grad_()
        (slope,) = torch.autograd.grad(f(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), x)

    return run


def checkpointed(f):
    def run(x):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(checkpoint(f, x, use_reentrant=False).sum(), x)

    return run


TRANSFORMS = {
    "grad": lambda f: grad(total(f)),
    "jvp": lambda f: lambda x: jvp(f, (x,), (x + 1,)),
    "dual": dual,
    "jacrev": jacrev,
    "jacfwd": jacfwd,
    "hessian": lambda f: hessian(total(f)),
    "reverse of forward": lambda f: jacrev(jacfwd(f)),
    "per example": lambda f: vmap(grad(total(f))),
    "vmap twice": lambda f: lambda x: vmap(vmap(f, 1), 0)(torch.stack([x, x + 1])),
    "vectorized": lambda f: lambda x: torch.autograd.functional.jacobian(f, x, vectorize=True),
    "second gradient": second_gradient,
    "checkpoint": checkpointed,
    "compiled grad": lambda f: torch.compile(
        vmap(grad(total(f))), fullgraph=True, backend="aot_eager"
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform_agrees(name):
    assert_close(TRANSFORMS[name](ours)(X / 2), TRANSFORMS[name](theirs)(X / 2))


def test_complex_numbers():
    a, b = torch.complex(X, X + 1), torch.complex(WEIGHT, 1 - WEIGHT)
    assert_close(jvp(declared.product, (a, b), (a * a, b)), jvp(torch.mul, (a, b), (a * a, b)))
    assert_close(*(torch.func.vjp(f, a, b)[1](a) for f in (declared.product, torch.mul)))


@pytest.mark.parametrize("name", ["jvp", "dual", "jacfwd", "hessian", "reverse of forward"])
def test_gradient_may_call_its_own_op(name):
    @lists.register_gradient("Weigh")
    def _(op, d_y, _):
        x, factor, _ = op.inputs
        return weigh(d_y, factor), weigh(d_y, x), None

    def weigh(x, factor):
        return lists.weigh([x], factor, [0]).ys[0]

    found, expected = (
        TRANSFORMS[name](lambda x, f=f: f(x, x.sin()))(X) for f in (weigh, torch.mul)
    )
    assert_close(found, expected)


def test_compiled_op_lacks_its_gradient_only_when_that_is_needed():
    x = X.clone().requires_grad_()
    y = torch.compile(lambda x: x + lists.sum_all([x, x]), fullgraph=True)(x)
    assert_close(y, 3 * X)
    with pytest.raises(NotImplementedError, match="SumAll has no gradient"):
        y.sum().backward()
    slope = grad(lambda weight: declared.affine(X, weight).sum())
    assert_close(torch.compile(slope, fullgraph=True)(torch.nn.Parameter(WEIGHT)), X.sum(0))


def test_forward_mode_twice_is_refused():
    with pytest.raises(NotImplementedError, match="forward mode within forward mode"):
        jacfwd(jacfwd(ours))(X)


@pytest.mark.parametrize("name", ["grad", "jvp", "dual", "second gradient", "compiled grad"])
def test_missing_gradient_is_an_error(name):
    with pytest.raises(Exception, match="SumAll has no gradient for PyTorch"):
        TRANSFORMS[name](lambda x: x + lists.sum_all([x, x]))(X)


def test_forward_mode_names_the_gradient_that_lacks_its_own():
    with pytest.raises(NotImplementedError, match="AffineGrad has no gradient"):
        jvp(declared.affine, (X, WEIGHT), (X, WEIGHT))


def test_output_that_no_gradient_reads_may_change_in_place():
    x = X.clone().requires_grad_()
    declared.affine(x, WEIGHT).relu_().sum().backward()
    assert_close(x.grad, WEIGHT * (X * WEIGHT > 0))


def test_input_that_has_changed_is_noticed():
    weight = WEIGHT.clone()
    y = declared.affine(X.clone().requires_grad_(), weight)
    weight += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_declared_batch_takes_one_call():
    def calls(f, x):
        with torch.profiler.profile() as profile:
            vmap(f)(x)
        return sum(each.name.startswith("tfop_") for each in profile.events())

    rows = torch.rand(5, 2, 3)
    assert calls(lambda x: declared.affine(x, WEIGHT), rows) == 1
    assert calls(lambda x: lists.sum_all([x, x]), rows) == 5
    assert vmap(lambda x: lists.sum_all([x, WEIGHT]))(rows[:0]).shape == (0, 2, 3)
