"""The manual's layer for an op with no XLA kernel. test_xla.py writes it to `documented`."""

import keras
import numpy as np
import pytest
from documented import ZeroOut


def fit(layer):
    model = keras.Sequential([keras.Input([2]), keras.layers.Dense(2), layer])
    model.compile("sgd", "mse", jit_compile=True)
    model.fit(np.ones([4, 2]), np.ones([4, 2]), verbose=0)
    return model


def test_layer_keeps_xla_off():
    assert fit(ZeroOut()).jit_compile is False


def test_layer_without_its_mark_fails():
    unmarked = ZeroOut()
    unmarked.supports_jit = True
    with pytest.raises(Exception, match="unsupported operations"):
        fit(unmarked)
