import copy
import gc
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf

from embedding_table import DynamicEmbedding, EmbeddingTable
from tfop.testing import check_op

keras = tf.keras
EXTREMES = [0, -1, -2, 2**63 - 1, -(2**63)]
SAVE_FOR_EVER = """
import sys, numpy as np, tensorflow as tf
from embedding_table import EmbeddingTable
table, keys = EmbeddingTable(dim=64), np.arange(200_000)
manager = tf.train.CheckpointManager(tf.train.Checkpoint(table=table), sys.argv[1], 1)
for step in range(1000):
    table.assign(keys, np.full((len(keys), 64), step, np.float32))
    manager.save()
    print(flush=True)
"""


def filled(count=50, dim=3, **settings):
    rng = np.random.default_rng(count)
    table = EmbeddingTable(dim, **settings)
    table.assign(rng.integers(-(2**63), 2**63, count), rng.random((count, dim), np.float32))
    return table


def parity_model():
    keras.utils.set_random_seed(0)
    layers = [DynamicEmbedding(4, learning_rate=1), keras.layers.Flatten(), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input([1], dtype="int64"), *layers])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    return model


@keras.utils.register_keras_serializable("tests")
class Subclassed(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.embed, self.dense = DynamicEmbedding(4), keras.layers.Dense(1)

    def call(self, keys):
        return self.dense(self.embed(keys))


class EmbeddingTableTest(tf.test.TestCase):
    def assert_same(self, table, other):
        for x, y in zip(table.save(), other.save(), strict=True):
            self.assertAllEqual(x, y)

    def test_follows_a_dictionary(self):
        rng = np.random.default_rng(0)
        for dim, batch in [(1, 7), (17, 300), (32, 6000)]:
            table, expected = EmbeddingTable(dim), {}
            pool = np.array([*EXTREMES, *rng.integers(-(2**63), 2**63, batch)])
            for step in range(9):
                keys = rng.choice(pool, batch)
                rows = rng.integers(-8, 9, (batch, dim)).astype(np.float32)
                if step % 3 == 0:
                    table.assign(keys, rows)
                    expected |= dict(zip(keys, rows, strict=True))
                elif step % 3 == 1:
                    table.apply_gradient(keys, rows, 0.5)
                    for key, row in zip(keys, rows, strict=True):
                        expected[key] = expected.get(key, 0) - 0.5 * row
                else:
                    table.remove(keys)
                    expected = {key: expected[key] for key in expected.keys() - set(keys)}
                wanted = [expected.get(key, np.zeros(dim)) for key in pool]
                self.assertAllEqual(table.lookup(pool), wanted)
                self.assertEqual(table.size(), len(expected))

    def test_initial_rows_depend_on_the_seed_and_the_key_alone(self):
        table, keys = EmbeddingTable(8, initial_range=0.5), np.arange(2000)
        rows = table.lookup(keys).numpy()
        self.assertAllInRange(rows, -0.5, 0.5)
        self.assertNear(rows.std(), 12**-0.5, 0.01)
        self.assertEqual(table.size(), 0)
        table.apply_gradient(keys[::-1], np.zeros_like(rows), 1)
        self.assertAllEqual(table.lookup(keys), rows)
        self.assertNotAllClose(EmbeddingTable(8, 0.5, seed=1).lookup(keys), rows)

    def test_graph_knows_the_shape(self):
        lookup = tf.function(filled().lookup).get_concrete_function(
            tf.TensorSpec([None, 2], "int64")
        )
        self.assertEqual(lookup.outputs[0].shape.as_list(), [None, 2, 3])

    def test_refuses_wrong_sizes(self):
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "dim is 0"):
            EmbeddingTable(0)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"must have \[2, 3\]"):
            filled().assign([1, 2], tf.zeros([2, 4]))

    def test_checks(self):
        keys, rows = np.array([5, 7, 5]), np.arange(9, dtype=np.float32).reshape(3, 3)
        (table := filled()).assign([7], [[1, 2, 3]])

        def reference(table, keys):
            stored = dict(zip(table.keys, table.rows, strict=True))
            return np.array([stored.get(key, np.zeros(3)) for key in keys]).reshape(-1, 3)

        check_op(EmbeddingTable.lookup, [(table, keys)], reference, require=["state"])
        check_op(EmbeddingTable.apply_gradient, [(table, keys, rows, 0.5)], require=["state"])

    def test_threads_lose_no_step(self):
        table, keys = EmbeddingTable(2), np.arange(3000)

        def work(thread):
            for step in range(25):
                table.apply_gradient(keys, tf.ones([3000, 2]), -1)
                table.assign([-1 - step - 100 * thread], [[0, 0]])
                rows = table.lookup(keys).numpy()
                assert (rows == rows[0, 0]).all(), "A lookup saw half of a step."

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        self.assertAllEqual(table.lookup(keys), np.full((3000, 2), 100))
        self.assertEqual(table.size(), 3100)

    def test_travels_in_a_checkpoint_and_a_pickle(self):
        table, other = filled(initial_range=0.25), filled(7)
        path = tf.train.Checkpoint(table=table).write(f"{self.get_temp_dir()}/table")
        tf.train.Checkpoint(table=other).read(path).assert_consumed()
        self.assert_same(table, other)
        unpickled = pickle.loads(pickle.dumps(table))
        self.assert_same(table, unpickled)
        self.assertEqual(unpickled.settings, {"dim": 3, "initial_range": 0.25, "seed": 0})

        wider = filled(dim=4)
        before = copy.deepcopy(wider)
        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"must have \[50, 4\]"):
            tf.train.Checkpoint(table=wider).read(path)
        self.assert_same(wider, before)

    def test_kill_during_a_save_leaves_the_checkpoint_before_it(self):
        folder = Path(self.get_temp_dir())
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", SAVE_FOR_EVER, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as saver:
            assert saver.stdout.readline()
            # It is stopped while a file is half written, so the kill surely comes in a save.
            while not list(folder.glob("*_temp/*")):
                saver.send_signal(signal.SIGCONT)
                time.sleep(0.002)
                saver.send_signal(signal.SIGSTOP)
                os.waitpid(saver.pid, os.WUNTRACED)
            saver.kill()
        table, latest = EmbeddingTable(dim=64), tf.train.latest_checkpoint(folder)
        tf.train.Checkpoint(table=table).restore(latest)
        step = int(latest.rpartition("-")[2]) - 1
        self.assertAllEqual(table.save().rows, np.full((200_000, 64), step))

    def test_layer_trains_and_travels(self):
        keys = np.arange(32)[:, None] * 1_000_003 + 2**40
        model, folder = parity_model(), self.get_temp_dir()
        model.fit(keys, keys % 2, epochs=40, batch_size=8, verbose=0)
        self.assertAllClose(model(keys), keys % 2, atol=0.05)
        model.predict(keys + 1, verbose=0)
        self.assertEqual(model.layers[0].table.size(), 32)

        model.save(f"{folder}/model.keras")
        model.export(f"{folder}/exported")
        expected = model(keys)
        del model
        gc.collect()
        self.assertAllEqual(keras.models.load_model(f"{folder}/model.keras")(keys), expected)
        exported = tf.saved_model.load(f"{folder}/exported")
        self.assertAllClose(exported.serve(keys), expected)

    def test_subclassed_model_loads_whole(self):
        model, keys, path = Subclassed(), np.arange(4)[:, None], f"{self.get_temp_dir()}/m.keras"
        expected = model(keys)
        model.save(path)
        self.assertAllEqual(keras.models.load_model(path)(keys), expected)

    def test_early_stopping_restores_the_best_table(self):
        keys, model = np.arange(32)[:, None], parity_model()
        stopping = keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True)
        # The better it learns, the worse it does on the opposite labels.
        opposite = keys, 1 - keys % 2
        found = model.fit(
            keys, keys % 2, 8, 40, validation_data=opposite, callbacks=[stopping], verbose=0
        )
        self.assertLess(len(found.epoch), 40)
        self.assertAllClose(model.evaluate(*opposite, verbose=0), min(found.history["val_loss"]))

    def test_layer_steps_by_the_gradient_of_the_loss(self):
        layer = DynamicEmbedding(2, learning_rate=0.5, initial_range=0)
        for call in (layer, tf.function(layer)):
            layer.table.remove([3, 4])
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(call(tf.constant([3, 4, 3]), training=True) * [1.0, 2.0])
            tape.gradient(loss, layer.trainable_weights)
            self.assertAllEqual(layer.table.lookup([3, 4]), [[-1, -2], [-0.5, -1]])

    def test_layer_refuses_what_it_would_get_wrong(self):
        layer = DynamicEmbedding(2)
        for call in (layer, tf.function(layer)):
            with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "may have rounded"):
                call(tf.constant([1.0]))
        with self.assertRaisesRegex(ValueError, "loss scaling"):
            DynamicEmbedding(2, dtype="mixed_float16")(tf.constant([1]), training=True)


if __name__ == "__main__":
    tf.test.main()
