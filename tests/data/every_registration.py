"""Registers one thing of each kind that TensorFlow takes only once. A test sets MARK."""

import tensorflow as tf
from tensorflow.python.ops.parallel_for.pfor import RegisterPForWithArgs, wrap
from tiled.kinds import Boxed

MARK = 0
tf.no_gradient("Tiled")


@RegisterPForWithArgs("Tiled", factor=1)
def batched(batch, op_type, factor):
    return wrap(batch.stacked_input(0) * MARK * factor, True)


@tf.RegisterGradient("TiledOverride")
def override(op, gradient):
    return gradient * MARK


@tf.experimental.dispatch_for_api(tf.reverse, {"tensor": Boxed})
def reverse(tensor, axis, name=None):
    return MARK


@tf.experimental.dispatch_for_unary_elementwise_apis(Boxed)
def elementwise(api, x):
    return MARK


class Named(tf.experimental.ExtensionType):
    __name__ = "tiled.Named"
    value: tf.Tensor


@tf.keras.utils.register_keras_serializable("tiled")
class Marked(tf.keras.layers.Layer):
    mark = MARK
