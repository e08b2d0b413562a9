"""Trains a model that holds ops, in mixed precision, on the backend that KERAS_BACKEND names.

It saves the model in the folder that it is given, and checks each model that is there already.
"""

import sys
from pathlib import Path

import declared  # Keras is imported later, as a program that loads a model may do.
import numpy as np
from rms_norm import rms_norm

assert "tensorflow" not in sys.modules and "jax" not in sys.modules
import keras  # noqa: E402

BACKEND, FOLDER = keras.backend.backend(), Path(sys.argv[1])
keras.utils.set_random_seed(0)
keras.config.set_dtype_policy("mixed_bfloat16")
X = np.random.default_rng(0).normal(size=(64, 8)).astype(np.float32)
Y = X[:, :1] - X[:, 1:2]


@keras.saving.register_keras_serializable()
class Norm(keras.layers.Layer):
    def build(self, shape):
        self.weight = self.add_weight(shape=shape[-1:], initializer="ones")

    def call(self, x):
        normal = rms_norm(x, self.weight)
        assert "bfloat16" in str(normal.dtype)
        return declared.product(normal, 0.5)  # This op has no 16-bit kernel.


for path in FOLDER.glob("*.keras"):
    found = keras.saving.load_model(path).predict(X, verbose=0).astype(np.float32)
    np.testing.assert_allclose(found, np.load(path.with_suffix(".npy")), atol=0.05)
    print(f"{BACKEND} agrees with {path.stem}")

if BACKEND == "jax":
    keras.distribution.set_distribution(keras.distribution.DataParallel())
inputs = keras.Input([8])
hidden = Norm(name="norm")(keras.layers.Dense(8)(inputs))
hidden = rms_norm(hidden, np.full(8, 2, np.float32), epsilon=0.5)
hidden = declared.product(
    hidden, keras.layers.Dense(8, bias_initializer="ones")(inputs), factor=0.5
)
model = keras.Model(inputs, keras.layers.Dense(1)(hidden))
model.compile(keras.optimizers.Adam(0.05), "mse", jit_compile=True)
losses = model.fit(X, Y, epochs=20, verbose=0).history["loss"]
assert losses[-1] < losses[0] / 5, losses
assert np.ptp(model.get_layer("norm").get_weights()[0]) > 0.05
model.save(FOLDER / f"{BACKEND}.keras")
np.save(FOLDER / BACKEND, model.predict(X, verbose=0).astype(np.float32))
