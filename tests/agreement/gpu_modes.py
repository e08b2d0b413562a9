"""The ways in which TensorFlow runs an op on the simulated GPU."""

import tensorflow as tf

from tests.agreement.modes import Mode
from tests.agreement.tensorflow_modes import function, ops, row_by_row
from tfop.testing.simulated_gpu import place_ops

place_ops()
assert "GPU" in ops.agreed_reverse(tf.constant([1.0])).device

MODES = [
    Mode("gpu", row_by_row),
    Mode("gpu_function", lambda f, data: row_by_row(function(f), data)),
]
