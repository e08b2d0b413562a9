"""An example TensorFlow op with a CPU kernel."""

from .python.ops.zero_out_ops import zero_out

__all__ = ["zero_out"]
