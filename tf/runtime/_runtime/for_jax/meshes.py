"""Gives an op's arrays the types that a mesh of devices needs.

Later versions of JAX hold in an array's type how it lies on a mesh, and a foreign call says nothing
of that. With an earlier version, these functions change nothing. They use only JAX's public API.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax

from .partitioning import Axes

_Function = Callable[..., Sequence[Any]]


def _type_of(array: Any) -> Any:
    return jax.typeof(array) if hasattr(jax, "typeof") else None


def varying_axes(arrays: Iterable[Any]) -> frozenset[Any]:
    """Returns the axes of a shard_map along which any of the arrays differs between devices."""
    axes: frozenset[Any] = frozenset()
    for found in map(_type_of, arrays):
        manual = getattr(found, "manual_axis_type", None)
        axes |= getattr(found, "vma", frozenset()) if manual is None else manual.varying
    return axes


def vary(array: Any, axes: frozenset[Any]) -> Any:
    """Marks an array as one that differs along these axes. Its gradient is the sum along them."""
    missing = tuple(sorted(axes - varying_axes([array]), key=str))
    if not missing:
        return array
    if hasattr(jax.lax, "pcast"):
        return jax.lax.pcast(array, missing, to="varying")
    return jax.lax.pvary(array, missing)


def result_type(shape: tuple[Any, ...], dtype: Any, axes: frozenset[Any]) -> Any:
    """Returns what ffi_call takes for a result that differs along these axes."""
    if not axes:
        return jax.ShapeDtypeStruct(shape, dtype)
    # The argument of ShapeDtypeStruct that says so has had several names.
    return _type_of(vary(jax.numpy.zeros(shape, dtype), axes))


def axes_of_results(operands: Sequence[Any], is_stateful: bool) -> frozenset[Any]:
    """Each device makes its own call, so a stateful op differs even where its inputs do not."""
    if is_stateful and (hasattr(jax.lax, "pcast") or hasattr(jax.lax, "pvary")):
        return frozenset(jax.sharding.get_abstract_mesh().manual_axes)
    return varying_axes(operands)


def alike(op: str, operands: Sequence[Any], is_stateful: bool) -> list[Any]:
    """Marks each operand as varying along all the axes that the results vary along.

    This lies outside the op's custom gradient, so JAX sums the gradient of a shared input itself.
    """
    for found in filter(None, map(_type_of, operands)):
        kinds = getattr(found, "manual_axis_type", None), found.sharding.spec
        if any(getattr(each, "unreduced", None) for each in kinds):
            raise TypeError(
                f"{op} cannot take an unreduced array, as each device holds only a term of its "
                "sum. Reduce it first, with jax.lax.psum or jax.sharding.reshard."
            )
    axes = axes_of_results(operands, is_stateful)
    return [vary(each, axes) for each in operands]


def _explicit_mesh(arrays: Iterable[Any]) -> Any:
    meshes = (each.sharding.mesh for each in filter(None, map(_type_of, arrays)))
    return next((each for each in meshes if getattr(each, "explicit_axes", ())), None)


def _with_automatic_axes(function: _Function, mesh: Any, specs: Iterable[Any]) -> _Function:
    """With such axes, neither the op, its gradient nor the loop of vmap has to name a sharding."""
    shardings = [jax.sharding.NamedSharding(mesh, spec) for spec in specs]
    wrapped: _Function = jax.sharding.auto_axes(
        function, axes=mesh.explicit_axes, out_sharding=shardings
    )
    return wrapped


def _with_whole_arrays(function: _Function, mesh: Any, specs: Iterable[Any]) -> _Function:
    whole = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    shardings = [jax.sharding.NamedSharding(mesh, spec) for spec in specs]
    reshard = jax.sharding.reshard
    return lambda *arrays: list(reshard(function(*reshard(arrays, whole)), shardings))


def _spec_of(array: Any) -> Any:
    return _type_of(array).sharding.spec


def forward_on_mesh(
    function: _Function, operands: Sequence[Any], axes: Axes | None = None
) -> Sequence[Any]:
    """A result is sharded as an input of its shape is, as in jnp, so a scan can carry it.

    Any other has the shards of the op's batch, if `axes` has one.
    """
    if (mesh := _explicit_mesh(operands)) is None:
        return function(*operands)
    shards = axes.shards(list(map(_spec_of, operands))) if axes else {}

    def spec_of(at: int, result: Any) -> Any:
        own = jax.sharding.PartitionSpec(*map(shards.get, axes.outputs[at] if axes else ()))
        alike = (_spec_of(x) for x in operands if x.shape == result.shape)
        return next((x for x in alike if any(x) and (not any(own) or x[0] == own[0])), own)

    specs = itertools.starmap(spec_of, enumerate(jax.eval_shape(function, *operands)))
    return _with_automatic_axes(function, mesh, specs)(*operands)


def mapped_on_mesh(
    function: _Function, operands: Sequence[Any], mapped: int, rows: Sequence[Any]
) -> Sequence[Any]:
    """Each result has the first axis of the operand `mapped`, and then the type of its row."""
    if (mesh := _explicit_mesh(operands)) is None:
        return function(*operands)
    first = _spec_of(operands[mapped])[0]
    specs = (jax.sharding.PartitionSpec(first, *row.sharding.spec) for row in rows)
    return _differentiable_on(mesh)(function, mesh, specs)(*operands)


def _differentiable_on(mesh: Any) -> Callable[[_Function, Any, Iterable[Any]], _Function]:
    """In a shard_map, JAX cannot take a second gradient through a change of the axes' types."""
    return _with_whole_arrays if mesh.manual_axes else _with_automatic_axes


def backward_on_mesh(function: _Function, operands: Sequence[Any], *rest: Any) -> tuple[Any, ...]:
    """`function` gives a gradient or None for each operand. Each then gets its operand's type."""
    inexact = [
        i for i, x in enumerate(operands) if jax.numpy.issubdtype(x.dtype, jax.numpy.inexact)
    ]

    def of_inexact(operands: Sequence[Any], *rest: Any) -> list[Any]:
        found, axes = function(operands, *rest), varying_axes(operands)
        # A gradient that is made of constants does not vary between devices, unlike its operand.
        return [
            jax.numpy.zeros_like(operands[i]) if found[i] is None else vary(found[i], axes)
            for i in inexact
        ]

    gradients_of: _Function = of_inexact
    if inexact and (mesh := _explicit_mesh(operands)) is not None:
        specs = (_spec_of(operands[i]) for i in inexact)
        gradients_of = _differentiable_on(mesh)(of_inexact, mesh, specs)
    gradients = dict(zip(inexact, gradients_of(operands, *rest), strict=True))
    return tuple(map(gradients.get, range(len(operands))))
