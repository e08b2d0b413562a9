"""Tests that call built ops in JAX.

Long tests run these modules again in Pythons that have no TensorFlow and no tool, so they import
nothing from tests.support.
"""

import jax

jax.config.update("jax_num_cpu_devices", 4)  # JAX takes it only before its first operation.
