"""The Python face of the op, and its gradient."""

# The loader comes first, as it can say why TensorFlow fails to import.
try:
    from ._op_loader import load_ops
except ModuleNotFoundError as error:
    if not str(error.name).endswith("._op_loader"):  # The build puts it there.
        raise
    raise ImportError(
        "This copy of ${package} is not built. "
        "Run `make ${name}_op` in the checkout, "
        "or install the wheel and start Python in another folder."
    ) from None

import tensorflow as tf

_ops = load_ops("${name}")


def ${name}(
    x: tf.types.experimental.TensorLike,
    name: str | None = None,
) -> tf.Tensor:
    """Squares each element of a tensor. Integers wrap around.

    Args:
      x: A tensor of float32, float64, int32 or int64.
      name: A name for the operation.

    Returns:
      A tensor with the shape and dtype of `x`.
    """
    return _ops.${function}(x, name=name)


@tf.RegisterGradient("${op}")
def _gradient(op: tf.Operation, gradient: tf.Tensor) -> tf.Tensor:
    # Made of ops that have gradients, so it has gradients of any order.
    return 2 * op.inputs[0] * gradient
