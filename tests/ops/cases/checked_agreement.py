"""Gives check_op a stateful op and exact attributes. It runs where `agreed` can be imported."""

import numpy as np
import tensorflow as tf
from agreed.python.ops._op_loader import load_ops

from tests.agreement.calls import register_gradients
from tfop.testing import check_op

ops = load_ops("agreed")
print(check_op(lambda key: ops.agreed_append(key, 1, True), [(np.int32(3),)]))
check_op(ops.agreed_echo_floats, [(np.uint8(3),)], require=["threads", "saved_model", "lite"])
register_gradients(ops, tf.RegisterGradient)
ones = np.ones(3)
check_op(ops.agreed_scale, [(ones, ones)], checks=["xla", "saved_model"], rtol=1e-14)
