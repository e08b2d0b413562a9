"""Under mixed precision, an op updates a layer's variables in their own dtype, on any backend."""

import effects
import keras
import numpy as np

FINE = 1 + 2**-12  # bfloat16 would round it to 1.


class Totals(keras.layers.Layer):
    def build(self, _):
        start = keras.initializers.Constant(FINE)
        self.sums = [self.add_weight([2], start, trainable=False) for _ in range(2)]

    def call(self, x):
        effects.momentum(*self.sums, x[0], 0)
        return x

    def compute_output_shape(self, shape):
        return shape


layer = Totals(dtype="mixed_bfloat16")
model = keras.Sequential([keras.Input([2]), layer, keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(np.full([1, 2], 4.0), np.ones([1, 1]), epochs=2, verbose=0)
assert layer.get_weights()[0].tolist() == [FINE - 8] * 2, layer.get_weights()

ones = [keras.ops.ones([2]) for _ in range(2)]
_, changed = layer.stateless_call([], ones, keras.ops.ones([1, 2]))
assert keras.ops.convert_to_numpy(changed[0]).tolist() == [0, 0]
assert layer.get_weights()[0].tolist() == [FINE - 8] * 2
