"""Lets each device run an op on its own rows, where XLA would gather all of them first.

It rests on jax.experimental.custom_partitioning. Without that, the results are the same.
"""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
from jax.sharding import NamedSharding, PartitionSpec

from .. import rows

# For each axis of a tensor, this has the number of the batch that it is, or None.
_Batches = tuple[int | None, ...]


class Axes(NamedTuple):
    inputs: list[_Batches]
    outputs: list[_Batches]

    def shards(self, specs: Sequence[Any]) -> dict[int | None, Any]:
        """Returns the axes of the mesh for each batch, as the first input that has some says."""
        found: dict[int | None, Any] = {}
        taken: set[str] = set()
        for batches, spec in zip(self.inputs, specs, strict=True):
            for batch, names in zip(batches, spec, strict=False):
                is_free = batch not in found and taken.isdisjoint(_listed(names))
                if batch is not None and names and is_free:
                    found[batch] = names
                    taken.update(_listed(names))
        return found


def _listed(names: Any) -> tuple[str, ...]:
    return names if isinstance(names, tuple) else (names,) if names else ()


def _can_partition() -> bool:
    # Before jax.shard_map came, nothing told whether a trace was inside one.
    if jax.device_count() == 1 or not hasattr(jax, "shard_map"):
        return False
    is_there = importlib.util.find_spec("jax.experimental.custom_partitioning")
    return bool(is_there) and not jax.sharding.get_abstract_mesh().manual_axes


def axes_to_split(node: rows.Node, shapes: Sequence[tuple[Any, ...]]) -> Axes | None:
    """Takes an op that declares its rows."""
    if not _can_partition() or not all(isinstance(n, int) and n for shape in shapes for n in shape):
        return None
    results: list[Any] = node.rule(shapes)
    if node.is_elementwise and results[0]:
        whole = results[0]

        def of(shape: Sequence[int]) -> _Batches:
            numbered = enumerate(shape, len(whole) - len(shape))
            return tuple(at if at >= 0 and size == whole[at] else None for at, size in numbered)

        return Axes(list(map(of, shapes)), list(map(of, results)))
    is_batched = [each.is_batched for each in node.inputs]
    if rows.plan_for(node, shapes, is_batched, 2) is not rows.Plan.MERGE:
        return None
    inputs, outputs = (
        [
            tuple(0 if each.is_batched and not axis else None for axis in range(len(shape)))
            for each, shape in zip(arguments, side, strict=True)
        ]
        for arguments, side in ((node.inputs, shapes), (node.outputs, results))
    )
    return Axes(inputs, outputs)


def _rule_for_shardy(axes: Axes) -> str:
    """Each axis that is no batch has a name of its own, so no sharding passes through it."""

    def side(tensors: list[_Batches], letter: str) -> str:
        return ", ".join(
            " ".join(f"{letter}{at}_{i}" if b is None else f"b{b}" for i, b in enumerate(batches))
            for at, batches in enumerate(tensors)
        )

    return f"{side(axes.inputs, 'x')} -> {side(axes.outputs, 'y')}"


def _shards_that_fit(
    node: rows.Node, axes: Axes, mesh: Any, operands: Any
) -> dict[int | None, Any]:
    """The parts must be equal, and the op's shape rule must take them."""
    shards = axes.shards([getattr(each.sharding, "spec", ()) for each in operands])
    counts = {batch: math.prod(mesh.shape[x] for x in _listed(shards[batch])) for batch in shards}
    parts = [
        [divmod(size, counts.get(batch, 1)) for size, batch in zip(x.shape, batches, strict=True)]
        for x, batches in zip(operands, axes.inputs, strict=True)
    ]
    try:
        node.rule([[size for size, _ in shape] for shape in parts])
    except ValueError:
        return {}
    return {} if any(rest for shape in parts for _, rest in shape) else shards


def _without_explicit_axes() -> Any:
    mesh = jax.sharding.get_abstract_mesh()
    if not getattr(mesh, "explicit_axes", ()):
        return nullcontext()
    automatic = dict.fromkeys(mesh.explicit_axes, jax.sharding.AxisType.Auto)
    return jax.sharding.use_abstract_mesh(mesh.update_axis_types(automatic))


def partitioned(function: Callable[..., Any], node: rows.Node, axes: Axes) -> Callable[..., Any]:
    from jax.experimental.custom_partitioning import custom_partitioning

    def partition(mesh: Any, operands: Any, _: Any) -> tuple[Any, ...]:
        shards = _shards_that_fit(node, axes, mesh, operands)
        names = tuple(name for each in shards.values() for name in _listed(each))

        def on_own_rows(*parts: Any) -> list[Any]:
            # Under an Explicit mesh, JAX would put a sharding inside the sum, which XLA refuses.
            with _without_explicit_axes():
                pairs = zip(node.outputs, function(*parts), strict=True)
                return [jax.lax.psum(y, names) if x.is_summed and names else y for x, y in pairs]

        def sharding(batches: Any) -> Any:
            if mesh.empty:
                return operands[0].sharding.replicate()
            return NamedSharding(mesh, PartitionSpec(*map(shards.get, batches)))

        return mesh, on_own_rows, [*map(sharding, axes.outputs)], (*map(sharding, axes.inputs),)

    split: Any = custom_partitioning(lambda *operands: function(*operands))
    split.def_partition(
        partition=partition,
        infer_sharding_from_operands=lambda *given: partition(*given)[2],
        sharding_rule=_rule_for_shardy(axes),
    )
    return split  # type: ignore[no-any-return]
