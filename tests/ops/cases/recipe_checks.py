"""What the manual's recipes promise. test_recipes.py joins their Python in the module `recipes`."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import pytest
import tensorflow as tf
from recipes import StopWords, ops, speed, weights

from tfop.testing import check_op


def test_gradient_of_a_list():
    xs = [tf.constant([[1.0], [5.0]]), tf.constant([2.0, 7.0])]
    with tf.GradientTape() as tape:
        tape.watch(xs)
        y = ops.largest(xs)
    assert [g.numpy().tolist() for g in tape.gradient(y, xs)] == [[[0], [1]], [1, 2]]


def test_misspelt_op_lists_the_others():
    with pytest.raises(AttributeError, match=r"no largets\. Use: "):
        ops.largets()


def test_steps_from_many_threads_lose_no_update():
    wide = [tf.Variable(tf.zeros(100_000)) for _ in range(4)]
    for _ in range(40):
        ops.momentum_step(*wide[:2], tf.ones(100_000))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: ops.momentum_step(*wide[2:], tf.ones(100_000)), range(40)))
    assert (wide[0].numpy() == wide[2].numpy()).all()


def test_state_of_a_loaded_source_is_pickled():
    (counter := ops.WordCounter(most=9)).add(["a", "a"])
    other = pickle.loads(pickle.dumps(counter))
    assert (type(other), other.settings, other.count("a")) == (type(counter), {"most": 9}, 2)


class Holder(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.stop_words = StopWords("stop.txt")

    def call(self, words):
        return self.stop_words(words)


def test_file_travels_with_each_kind_of_model():
    keras.Sequential([keras.Input([], dtype="string"), Holder()]).export("held")
    tf.io.write_file("stop.txt", "op")  # The op would remember a file that is only removed.
    models = [tf.saved_model.load(name) for name in ("held", "exported")]
    for model in [keras.saving.load_model("model.keras"), *(each.serve for each in models)]:
        assert model(tf.constant(["the", "op"])).numpy().tolist() == [True, False]
    for folder in ("model", "exported", "held"):
        assert Path(folder, "assets/stop.txt").read_text() == "a\nthe\n"


def test_iterator_of_a_dataset_is_saved():
    words = tf.data.Dataset.from_tensors(["op"]).map(StopWords("stop.txt"))
    options = tf.data.Options()
    options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.IGNORE
    tf.train.Checkpoint(words=iter(words.with_options(options))).save("checkpoint")


def test_update_and_state_pass_check_op():
    sample = (weights, speed, tf.constant([2.0, -2.0]))
    check_op(ops.momentum_step, [sample], require=["xla", "bounds"])
    words = tf.constant(["a", "b", "a"])
    check_op(ops.WordCounter.add, [(ops.WordCounter(), words)], require=["state", "saved_model"])
