"""Trains a model with the RMSNorm and the segmentation ops, on the backend of KERAS_BACKEND.

It saves the model in the folder that it is given, and checks each model that is there already.
"""

import sys
from pathlib import Path

import keras
import numpy as np
from rms_norm import rms_norm
from segmentation_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

BACKEND, FOLDER = keras.backend.backend(), Path(sys.argv[1])
keras.utils.set_random_seed(0)
X = np.random.default_rng(0).normal(size=(32, 8, 8, 3)).astype(np.float32)
Y = np.repeat(np.repeat(X.reshape(32, 4, 2, 4, 2, 3).max((2, 4)), 2, 1), 2, 2)


@keras.saving.register_keras_serializable()
class Enlarge(keras.layers.Layer):
    def build(self, shape):
        self.scale = self.add_weight(shape[-1:], "ones")
        self.filter = self.add_weight((3, 2, 2, shape[-1]))
        self.bias = self.add_weight((3,), "zeros")

    def call(self, x):
        return conv2d_transpose_bias(rms_norm(x, self.scale), self.filter, self.bias)


for path in FOLDER.glob("*.keras"):
    found = keras.saving.load_model(path, compile=False).predict(X, verbose=0)
    np.testing.assert_allclose(found, np.load(path.with_suffix(".npy")), atol=1e-5)
    print(f"{BACKEND} agrees with {path.stem}")

images = keras.Input([8, 8, 3])
pooled, argmax = max_pool_with_argmax(keras.layers.Dense(8)(images))
detail = keras.layers.Dense(3)(max_unpool(pooled, argmax))
model = keras.Model(images, Enlarge()(pooled) + detail)
model.compile(keras.optimizers.Adam(0.03), "mse")
before = model.get_weights()
losses = model.fit(X, Y, epochs=40, verbose=0).history["loss"]
assert losses[-1] < losses[0] / 5, losses
assert all(abs(a - b).max() > 0.01 for a, b in zip(before, model.get_weights(), strict=True))
model.save(FOLDER / f"{BACKEND}.keras")
np.save(FOLDER / BACKEND, model.predict(X, verbose=0))
