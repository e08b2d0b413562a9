"""Trains a Keras model that uses time_two: keras_training.py fit|load|worker FOLDER."""

import json
import os
import sys

import keras
import numpy as np
import tensorflow as tf

MODE, FOLDER = sys.argv[1:]
if MODE == "worker":
    STRATEGY = tf.distribute.MultiWorkerMirroredStrategy()
else:
    # From here on, TensorFlow itself takes no new XLA kernel.
    tf.function(lambda x: x + 1, jit_compile=True)(tf.constant(1.0))

from tensorflow_time_two import time_two  # noqa: E402

X = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
WEIGHTS = np.float32([[1], [-2], [3]])
Y = 2 * X @ WEIGHTS


@keras.saving.register_keras_serializable(package="test")
class TimeTwo(keras.layers.Layer):
    def call(self, x):
        return time_two(x)


def new_model():
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    return keras.Sequential([keras.Input([3]), dense, TimeTwo()])


def fit():
    model = new_model()
    model.compile(keras.optimizers.SGD(0.05), "mse", jit_compile=True)
    model.fit(X, Y, epochs=30, verbose=0)
    assert model.jit_compile is True
    model.save(f"{FOLDER}/model.keras")
    model.export(f"{FOLDER}/exported")
    return model


def load():
    model = keras.saving.load_model(f"{FOLDER}/model.keras")
    np.testing.assert_allclose(model.predict(X, verbose=0), Y, atol=0.01)
    exported = tf.saved_model.load(f"{FOLDER}/exported")
    np.testing.assert_allclose(exported.serve(X), Y, atol=0.01)
    model.fit(X, Y, verbose=0)
    return model


def worker():
    assert STRATEGY.num_replicas_in_sync == 2
    with STRATEGY.scope():
        model, optimizer = new_model(), keras.optimizers.SGD(0.05)
        optimizer.build(model.trainable_variables)
    # Each worker sees other features, so neither could learn all the weights alone.
    index = json.loads(os.environ["TF_CONFIG"])["task"]["index"]
    x = X * np.float32([[1, 1, 0], [0, 1, 1]][index])

    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(x) - y) ** 2) / STRATEGY.num_replicas_in_sync
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    train = tf.function(lambda: STRATEGY.run(step, (x, 2 * x @ WEIGHTS)))
    for _ in range(80):
        train()
    return model


trained = {"fit": fit, "load": load, "worker": worker}[MODE]()
np.testing.assert_allclose(trained.get_weights()[0], WEIGHTS, atol=0.01)
print("learned the weights")
