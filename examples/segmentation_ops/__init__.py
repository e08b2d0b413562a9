"""The three custom ops of MediaPipe's segmentation models, for TensorFlow, LiteRT and JAX."""

from importlib.util import find_spec
from typing import Any

__all__ = ["lite_delegate"]

# LiteRT and JAX need no TensorFlow.
if find_spec("tensorflow"):
    from .python.ops.segmentation_ops_ops import (
        conv2d_transpose_bias,
        max_pool_with_argmax,
        max_unpool,
    )

    __all__ += ["conv2d_transpose_bias", "max_pool_with_argmax", "max_unpool"]


def lite_delegate() -> Any:
    """Returns the ops' TFLite delegate, for `Interpreter(experimental_delegates=[...])`."""
    try:
        from .python.ops._lite_loader import load_delegate
    except ModuleNotFoundError as error:
        if not str(error.name).endswith("._lite_loader"):  # The build puts it there.
            raise
        raise ImportError(
            "This copy has no delegate. With `lite = True` in its custom_op, "
            "run `make segmentation_ops_op` or install the wheel."
        ) from None
    return load_delegate("segmentation_ops")
