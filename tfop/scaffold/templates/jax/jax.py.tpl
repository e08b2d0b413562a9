"""The op for JAX, and its gradient. This module needs no TensorFlow."""

from typing import Any

try:
    from .python.ops._jax_loader import load_jax_ops
except ModuleNotFoundError as error:
    if not str(error.name).endswith("._jax_loader"):  # The build puts it there.
        raise
    raise ImportError(
        "This copy of ${package} is not built for JAX. With `jax = True` in its custom_op, "
        "run `make ${name}_op` or install the wheel."
    ) from None

_ops = load_jax_ops("${name}")


def ${name}(x: Any) -> Any:
    """Squares each element of an array. Integers wrap around."""
    return _ops.${function}(x)


@_ops.register_gradient("${op}")
def _gradient(op: Any, gradient: Any) -> Any:
    return 2 * op.inputs[0] * gradient
