"""Trains the RMSNorm's weight as one of several JAX processes, and prints the weight.

jax_processes.py ADDRESS COUNT INDEX
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P
from rms_norm import rms_norm

address, count, index = sys.argv[1], *map(int, sys.argv[2:])
if count > 1:
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(address, count, index, coordinator_bind_address=address)

X = np.random.default_rng(0).normal(size=(16, 4)).astype(np.float32)
for mesh in (
    jax.sharding.Mesh(jax.devices(), ["rows"]),
    jax.make_mesh([jax.device_count()], ("rows",)),
):
    x = jax.make_array_from_callback(X.shape, NamedSharding(mesh, P("rows")), X.__getitem__)

    @jax.jit
    def step(weight, x):
        return weight - 0.5 * jax.grad(lambda w: jnp.mean((rms_norm(x, w) - 2 * x) ** 2))(weight)

    weight = np.ones(4, np.float32)
    assert "all-gather" not in step.lower(weight, x).compile().as_text()
    for _ in range(5):
        weight = step(weight, x)
    print("weight:", *np.asarray(weight))
