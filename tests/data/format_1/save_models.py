"""Saves the models beside this file. It ran at commit fd5a90a, in a project with Acme>MyOp."""

import sys
from pathlib import Path

import my_op
import tensorflow as tf

folder = Path(sys.argv[1])
model = tf.Module()
model.f = tf.function(my_op.my_op, input_signature=[tf.TensorSpec([1])])
tf.saved_model.save(model, str(folder / "saved_model"))
converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model"))
converter.allow_custom_ops = True
(folder / "model.tflite").write_bytes(converter.convert())
