"""Runs the models beside this file, with the package my_op of the working folder."""

from pathlib import Path

import my_op
import tensorflow as tf

HERE = Path(__file__).parent
delegates = [my_op.lite_delegate()]
lite = tf.lite.Interpreter(str(HERE / "model.tflite"), experimental_delegates=delegates)
(y,) = lite.get_signature_runner()(x=tf.constant([4.0])).values()
print("results", tf.saved_model.load(str(HERE / "saved_model")).f([3.0]).numpy(), y)
