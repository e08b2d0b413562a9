"""PyInstaller freezes this. It uses a native op and a portable one, with their gradients."""

import tensorflow as tf
from rms_norm import rms_norm

from tensorflow_zero_out import zero_out

x = tf.constant([[3.0, -3.0]])
with tf.GradientTape() as tape:
    tape.watch(weight := tf.constant([1.0, 2.0]))
    y = rms_norm(x, weight, epsilon=0.0)
print(zero_out([5, 4]).numpy().tolist(), y.numpy().tolist(), tape.gradient(y, weight).numpy())
