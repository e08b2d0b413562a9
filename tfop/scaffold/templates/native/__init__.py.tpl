"""A custom TensorFlow op."""

from .python.ops.${name}_ops import ${name}

__all__ = ["${name}"]
