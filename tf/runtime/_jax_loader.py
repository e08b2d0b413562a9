"""Loads this package's ops for JAX. The build puts this file here."""

from typing import Any

from ._runtime.for_jax import ops
from ._runtime.libraries import Package


def load_jax_ops(name: str) -> Any:
    """Loads the library of `custom_op(name = name, jax = True)`.

    Returns:
      A module with a function for each op, named as in TensorFlow, and `register_gradient`.
    """
    return ops.load_ops(Package.of_entry_module(__name__, __file__), name)
