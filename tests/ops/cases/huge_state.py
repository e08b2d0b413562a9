"""A table of over 2 GB, in each kind of file. It needs about 12 GB of memory."""

import gc
import pickle
import shutil

import numpy as np
import pytest
import tensorflow as tf
from embedding_table import DynamicEmbedding

DIM, COUNT = 1024, 540_000
KEYS = np.arange(0, COUNT, 997)[:, None]


@pytest.fixture(scope="module")
def model():
    layer = DynamicEmbedding(DIM)
    for keys in np.arange(COUNT).reshape(-1, 10_000):
        layer.table.assign(keys, np.add.outer(keys, np.arange(DIM)).astype(np.float32))
    assert COUNT * DIM * 4 > 2**31
    return tf.keras.Sequential([tf.keras.Input([1], dtype="int64"), layer])


def through_checkpoint(model, folder):
    path = tf.train.Checkpoint(layer=model.layers[0]).write(f"{folder}/saved")
    tf.train.Checkpoint(layer=(other := DynamicEmbedding(DIM))).read(path)
    return other(KEYS)


def through_saved_model(model, folder):
    model.export(folder)
    loaded = tf.saved_model.load(folder)
    return loaded.serve(KEYS)


def through_keras(model, folder):
    model.save(folder / "model.keras")
    return tf.keras.models.load_model(folder / "model.keras")(KEYS)


def through_pickle(model, folder):
    return pickle.loads(pickle.dumps(model.layers[0].table)).lookup(KEYS)


@pytest.mark.parametrize(
    "through", [through_checkpoint, through_saved_model, through_keras, through_pickle]
)
def test_it_travels_whole(model, through, tmp_path):
    np.testing.assert_array_equal(through(model, tmp_path), np.add.outer(KEYS, np.arange(DIM)))
    shutil.rmtree(tmp_path)
    gc.collect()
