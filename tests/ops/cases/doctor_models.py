"""Saves models in each format, in the working folder. Its argument is keras or tf_keras."""

import importlib
import sys
from pathlib import Path

import scale
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

keras = importlib.import_module(sys.argv[1])
LAYERS = f"""
import {sys.argv[1]} as keras
from segmentation_ops import max_pool_with_argmax

class Pool(keras.layers.Layer):
    def call(self, x):
        return max_pool_with_argmax(x)[0]
"""
Path("vision.py").write_text(LAYERS)
sys.path.append(".")


@keras.utils.register_keras_serializable("acme")
class Local(keras.layers.Layer):
    def call(self, x):
        return x


def save(name, model):
    model.compile("adam", "mse", metrics=["accuracy"])
    model.save(f"{name}.keras")
    model.save(f"{name}.h5")


layers, image = keras.layers, keras.Input([4, 4, 1])
plain = keras.Model(image, layers.Dense(2, "swish")(layers.Conv2D(1, 1)(image) * 2 + image))
save("plain", plain)
plain.save_weights("plain.weights.h5")

y = layers.Lambda(lambda x: scale.ops.scale(x), name="twice")(Local()(image))
y = layers.Lambda(lambda x: Path("ran").touch() or x, name="writer")(y)
y = importlib.import_module("vision").Pool()(y)
save("custom", keras.Model(image, scale.ops.scale(y) if sys.argv[1] == "tf_keras" else y))
Path("ran").unlink()

weights = tf.Variable(tf.ones([4]))
traced = tf.function(lambda x: scale.ops.scale(scale.ops.scale(x * weights)))
frozen = convert_variables_to_constants_v2(traced.get_concrete_function(tf.TensorSpec([4])))
tf.io.write_graph(frozen.graph, ".", "frozen.pb", as_text=False)
tf.io.write_graph(frozen.graph, ".", "text.pb", as_text=True)
with frozen.graph.as_default():
    tf.compat.v1.train.export_meta_graph("frozen.meta")
