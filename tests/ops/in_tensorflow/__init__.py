"""Tests that call built ops in TensorFlow.

Long tests run these modules again in other Pythons, so they import nothing from tests.support.
"""

import tensorflow as tf

# TensorFlow takes these settings only before it runs its first op.
tf.config.threading.set_intra_op_parallelism_threads(3)
tf.config.set_logical_device_configuration(  # The second CPU stands in for a GPU.
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
