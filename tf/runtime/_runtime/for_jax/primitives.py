"""Makes an op a primitive of JAX, with rules for vmap and for both modes of differentiation.

A custom_vjp has no forward mode, and vmap would map its gradient row by row. JAX changes how
primitives are defined now and then, so these test themselves. If that fails, ops use a custom_vjp.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import jax.extend.core
import jax.numpy as jnp
from jax.interpreters import ad, batching, mlir

from . import internals, meshes


class Rules(Protocol):
    name: str

    def forward(self, *operands: Any) -> Sequence[Any]: ...
    def backward(self, operands: Any, outputs: Any, given: Sequence[Any]) -> Sequence[Any]: ...
    def in_one_call(self, operands: Any, is_mapped: Sequence[bool]) -> list[Any] | None: ...


_CALL = jax.extend.core.Primitive("portable_op")
# It takes the operands, the outputs and the tangents of the operands that are `wanted`, and gives
# the tangents of the outputs. Its transpose is the op's gradient.
_TANGENTS = jax.extend.core.Primitive("portable_op_tangents")


def call(rules: Rules, *operands: Any) -> list[Any]:
    # With a new function, JAX traces again for the mesh that is in force.
    jaxpr = jax.make_jaxpr(lambda *x: rules.forward(*x))(*operands)
    return list(_CALL.bind(*operands, rules=rules, jaxpr=jaxpr))


def _run(*operands: Any, rules: Rules, jaxpr: Any) -> Any:
    return jax.extend.core.jaxpr_as_fun(jaxpr)(*operands)


def _lower(context: Any, *operands: Any, rules: Rules, jaxpr: Any) -> Any:
    if internals.is_exporting(context):
        raise NotImplementedError(
            f"{rules.name} cannot be exported from JAX, as the program would run only with this "
            "very build of the op. Export a SavedModel from TensorFlow. For a Keras model, save "
            "it, load it with KERAS_BACKEND=tensorflow, and export it there."
        )
    return mlir.lower_fun(_run)(context, *operands, rules=rules, jaxpr=jaxpr)


def _batch(operands: Any, axes: Any, *, rules: Rules, jaxpr: Any) -> Any:
    is_mapped = [axis is not None for axis in axes]
    moved = [
        x if at is None else jnp.moveaxis(x, at, 0) for x, at in zip(operands, axes, strict=True)
    ]

    def for_all_rows(*given: Any) -> list[Any]:
        def for_one_row(row: dict[int, Any]) -> list[Any]:
            return call(rules, *(row.get(at, x) for at, x in enumerate(given)))

        mapped = {at: x for at, x in enumerate(given) if is_mapped[at]}
        return rules.in_one_call(given, is_mapped) or jax.lax.map(for_one_row, mapped)

    outputs = meshes.mapped_on_mesh(for_all_rows, moved, is_mapped.index(True), jaxpr.out_avals)
    return outputs, [0] * len(outputs)


def _is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def _differentiate(operands: Any, tangents: Any, *, rules: Rules, jaxpr: Any) -> Any:
    outputs = _CALL.bind(*operands, rules=rules, jaxpr=jaxpr)
    wanted = tuple(at for at, x in enumerate(tangents) if not isinstance(x, ad.Zero))
    found = [ad.Zero(each.to_tangent_aval()) for each in jaxpr.out_avals]
    if inexact := [at for at, y in enumerate(outputs) if _is_inexact(y)]:
        given = [*operands, *outputs, *(tangents[at] for at in wanted)]
        made = _TANGENTS.bind(*given, rules=rules, jaxpr=jaxpr, wanted=wanted)
        for at, tangent in zip(inexact, made, strict=True):
            found[at] = tangent
    return outputs, found


def _gradients(args: Any, given: Any, rules: Rules, jaxpr: Any, wanted: Any) -> list[Any]:
    """Turns the gradients of the inexact outputs into those of the operands that are wanted."""
    count, rest = len(jaxpr.in_avals), iter(given)
    operands, outputs = args[:count], args[count : -len(wanted)]
    found = rules.backward(
        operands, outputs, [next(rest) if _is_inexact(y) else None for y in outputs]
    )
    return [found[at] for at in wanted]


def _transpose(given: Any, *args: Any, **params: Any) -> list[Any]:
    found = _gradients(args, map(ad.instantiate_zeros, given), **params)
    padded = zip(args, [None] * (len(args) - len(found)) + found, strict=True)
    return [gradient if ad.is_undefined_primal(x) else None for x, gradient in padded]


def _tangents(*args: Any, **params: Any) -> list[Any]:
    """Forward mode transposes the gradient again, which must be differentiable for that."""
    start, end = len(params["jaxpr"].in_avals), -len(params["wanted"])
    zeros = [jnp.zeros_like(y) for y in args[start:end] if _is_inexact(y)]
    _, transposed = jax.vjp(lambda given: _gradients(args, given, **params), zeros)
    return list(transposed(list(args[end:]))[0])


def _batch_tangents(args: Any, axes: Any, **params: Any) -> Any:
    found = jax.vmap(functools.partial(_tangents, **params), tuple(axes))(*args)
    return found, [0] * len(found)


def _differentiate_tangents(args: Any, tangents: Any, **params: Any) -> Any:
    given = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(functools.partial(_tangents, **params), tuple(args), given)


def _add_rules(primitive: Any, run: Callable[..., Any], batch: Any, differentiate: Any) -> None:
    primitive.multiple_results = True
    primitive.def_impl(run)
    batching.primitive_batchers[primitive] = batch
    ad.primitive_jvps[primitive] = differentiate
    internals.allow_on_several_devices(primitive)


class _Square:
    """The test traces this op, and runs nothing."""

    name = "Square"

    def forward(self, x: Any) -> list[Any]:
        return [x * x]

    def backward(self, operands: Any, _: Any, given: Sequence[Any]) -> list[Any]:
        return [2 * operands[0] * given[0]]

    def in_one_call(self, operands: Any, _: Sequence[bool]) -> list[Any]:
        return call(self, *operands)


def _define_and_test() -> bool:
    _add_rules(_CALL, _run, _batch, _differentiate)
    _CALL.def_abstract_eval(lambda *_, rules, jaxpr: jaxpr.out_avals)
    mlir.register_lowering(_CALL, _lower)
    _add_rules(_TANGENTS, _tangents, _batch_tangents, _differentiate_tangents)
    _TANGENTS.def_abstract_eval(lambda *_, jaxpr, **__: list(filter(_is_inexact, jaxpr.out_avals)))
    mlir.register_lowering(_TANGENTS, mlir.lower_fun(_tangents))
    ad.primitive_transposes[_TANGENTS] = _transpose

    slope = jax.vmap(jax.grad(lambda x: call(_Square(), x)[0]))
    traced = jax.make_jaxpr(slope)(jax.ShapeDtypeStruct((2,), "float32"))
    return bool(traced.out_avals[0].shape == (2,))


@functools.cache
def work() -> bool:
    return internals.outside_any_trace(_define_and_test) is True
