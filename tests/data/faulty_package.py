"""The __init__.py of faulty_portable_ops.cc. faulty_jax.py has the namesakes of its functions."""

import tensorflow as tf

from .python.ops._faulty_portable_ops_functions import Tally as Tally
from .python.ops._faulty_portable_ops_functions import register_gradient
from .python.ops.faulty_portable_ops import ops

for name in ("Squares", "WrongGradientInJax", "NoGradientInJax"):
    tf.RegisterGradient(name)(lambda op, gradient: 2 * op.inputs[0] * gradient)


@register_gradient("WrongGradientInTorch")
def _(op, gradient):
    return (1 if hasattr(op, "framework") else 2) * op.inputs[0] * gradient


def squares(x):
    return ops.squares(x)


def other_default(x, shift=0.0):
    return ops.squares(x) + shift


def branches(x):
    return ops.squares(x)


def reverses_the_batch(x):
    return ops.squares(x)
