"""A layer of Keras on PyTorch holds a state, and updates a variable. It takes a folder."""

import sys
from pathlib import Path

import effects
import keras
import numpy as np


@keras.saving.register_keras_serializable()
class Counter(keras.layers.Layer):
    def __init__(self, **options):
        super().__init__(**options)
        self.ledger = effects.Ledger()
        self.sums = [self.add_weight([2], "zeros", trainable=False) for _ in range(2)]

    def call(self, x):
        effects.momentum(*self.sums, x[0], 0)
        return self.ledger.weigh(x)

    def compute_output_shape(self, shape):
        return shape


model, x = keras.Sequential([keras.Input([2]), Counter()]), np.ones([1, 2], np.float32)
for key in range(3):
    model.layers[0].ledger.push(key, 1)
assert model.predict(x, verbose=0).tolist() == [[3, 3]]
model.save(path := Path(sys.argv[1], "counter.keras"))
loaded = keras.saving.load_model(path)
assert loaded.predict(x, verbose=0).tolist() == [[3, 3]]
assert loaded.get_weights()[0].tolist() == [-2, -2]
path.unlink()
fresh = keras.Sequential([keras.Input([2]), Counter()])
fresh.set_weights(loaded.get_weights())
assert fresh.predict(x, verbose=0).tolist() == [[3, 3]]


class Pushing(keras.Model):
    def __init__(self):
        super().__init__()
        self.ledger, self.dense = effects.Ledger(), keras.layers.Dense(1)

    def call(self, x):
        self.ledger.push(1, 3)
        return self.dense(x)


# Keras first calls it with made-up data, to build it.
model = Pushing()
model(x)
assert model.ledger.read(1) == 3
