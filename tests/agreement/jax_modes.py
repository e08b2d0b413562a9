"""The ways in which JAX runs an op."""

import contextlib
import os
from functools import partial
from types import SimpleNamespace

from tests.agreement.calls import ROWS, register_gradients
from tests.agreement.modes import Mode

# The second flag spares only LLVM's optimiser. XLA's own passes and its scheduling stay.
os.environ["XLA_FLAGS"] = (
    f"--xla_force_host_platform_device_count={ROWS} --xla_backend_optimization_level=0"
)

import jax
import jax.numpy as jnp
import numpy as np
from agreed.python.ops._jax_loader import load_jax_ops
from jax.sharding import NamedSharding, PartitionSpec

ops = load_jax_ops("agreed")
# JAX has neither, so the ops get what a caller might try in their place.
ops.Ledger, ops.variable = lambda *_: SimpleNamespace(restore=lambda *_: None), jnp.asarray
register_gradients(ops, ops.register_gradient)

MINOR = jax.__version__.rpartition(".")[0]
WIDE = {"float64", "int64", "uint64", "complex128"}
AUTO_MESH = jax.sharding.Mesh(np.array(jax.devices()), ["rows"])
DEFAULT_MESH = jax.make_mesh([ROWS], ("rows",))  # Its axes are Explicit from JAX 0.9 on.
BY_ROW, WHOLE = PartitionSpec("rows"), PartitionSpec()
if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map


def split_by_row(array, is_shared):
    return WHOLE if is_shared else BY_ROW


def split_within_rows(array, is_shared):
    before = [] if is_shared else [None]
    can_split = array.ndim > len(before) and array.size and array.shape[len(before)] % ROWS == 0
    return PartitionSpec(*before, "rows") if can_split else WHOLE


def fetched(array):
    """JAX cannot read an empty array that is sharded, whatever made it."""
    return np.asarray(array) if array.size else np.empty(array.shape, array.dtype)


def run_transformed(transform, mesh, split, f, data):
    """`transform` takes f, whether each input is shared, and the inputs with their rows stacked."""
    names = {x.dtype.name for x in data.rows[0]}
    if "object" in names:  # No array of JAX's holds strings, so only a direct call can.
        return f(*data.rows[0])
    jax.config.update("jax_enable_x64", bool(names & WIDE))

    def placed(array, is_shared):
        return jax.device_put(array, mesh and NamedSharding(mesh, split(array, is_shared)))

    columns = zip(data.shared, zip(*data.rows, strict=True), strict=True)
    inputs = [placed(xs[0] if shared else np.stack(xs), shared) for shared, xs in columns]
    seeds = [np.stack(each) for each in zip(*data.seeds, strict=True)]

    @jax.jit
    def with_gradients(inputs):
        def of_variables(variables):
            both = dict(enumerate(inputs)) | dict(zip(data.differentiated, variables, strict=True))
            outputs = transform(f, data.shared, list(both.values()))
            terms = (outputs[each] * seed for each, seed in zip(data.seeded, seeds, strict=True))
            return sum((each.sum().real.astype(float) for each in terms), 0.0), outputs

        return jax.grad(of_variables, has_aux=True)([inputs[each] for each in data.differentiated])

    with (
        getattr(jax, "set_mesh", contextlib.nullcontext)(mesh) if mesh else contextlib.nullcontext()
    ):
        gradients, outputs = jax.tree.map(fetched, with_gradients(inputs))
    by_variable = [
        each
        for position, gradient in zip(data.differentiated, gradients, strict=True)
        for each in ([gradient] if data.shared[position] else gradient)
    ]
    return [[y[row] for y in outputs] for row in range(ROWS)], by_variable


def row_by_row(f, shared, inputs):
    f = jax.jit(f)
    rows = [
        f(*(x if is_shared else x[row] for x, is_shared in zip(inputs, shared, strict=True)))
        for row in range(ROWS)
    ]
    return [jnp.stack(each) for each in zip(*rows, strict=True)]


def vmap(f, shared, inputs):
    return jax.vmap(f, [None if each else 0 for each in shared])(*inputs)


def scan(f, shared, inputs):
    def step(_, own):
        return None, f(*(own.get(position, x) for position, x in enumerate(inputs)))

    own = {position: x for position, x in enumerate(inputs) if not shared[position]}
    return jax.lax.scan(step, None, own)[1]


def only_row(f, shared, inputs):
    row = (x if is_shared else x[0] for x, is_shared in zip(inputs, shared, strict=True))
    return [y[None] for y in f(*row)]


def on_each_device(transform, f, shared, inputs):
    specs = [WHOLE if each else BY_ROW for each in shared]
    each = partial(transform, f, shared)
    return shard_map(each, mesh=AUTO_MESH, in_specs=(specs,), out_specs=BY_ROW)(inputs)


def mode(name, transform, mesh=None, split=split_by_row, places=()):
    def is_wide(call):
        return bool(call.features & WIDE)

    # In JAX 0.5, any program that fails on several devices makes all later ones fail too.
    tries_errors = not (mesh and MINOR == "0.5")
    running = partial(run_transformed, transform, mesh, split)
    return Mode(name, running, ("JAX", *places), is_wide, tries_errors)


MESH = ["JAX on several devices outside shard_map"]
SCAN = [f"The gradient of a scan in JAX {MINOR}"]
MODES = [
    mode("jit", row_by_row),
    mode("vmap", vmap),
    mode("scan", scan, places=SCAN),
    mode("shard_map", partial(on_each_device, only_row), AUTO_MESH),
    mode("scan_in_shard_map", partial(on_each_device, scan), AUTO_MESH, places=SCAN),
    mode("auto_mesh", row_by_row, AUTO_MESH, split_within_rows, MESH),
    mode("default_mesh", row_by_row, DEFAULT_MESH, split_within_rows, MESH),
    mode("vmap_on_default_mesh", vmap, DEFAULT_MESH, places=MESH),
]
