"""The states of tests/agreement/ops_with_effects.cc: their class, their life and their travels."""

import copy
import gc
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from effects import Ledger, Notes, ledger_read, ledgers_in_use

from tests.ops.in_tensorflow.asserts import assert_equal, static_shapes

keras = tf.keras
KEY = tf.TensorSpec([], tf.int32)
TEXTS = [b"", b"a\0", b"\xff\0b"]
with_keras_3 = pytest.mark.skipif(
    not hasattr(keras, "KerasTensor"), reason="A .keras file holds a state from Keras 3 on."
)


def ledger_of(numbers, **settings):
    ledger = Ledger(**settings)
    ledger.restore(np.int32(list(numbers)), np.int64(list(numbers.values())))
    return ledger


def numbers_in(ledger):
    return dict(zip(*(x.numpy().tolist() for x in ledger.save()), strict=True))


def in_use():
    for _ in range(3):  # What ends with one cycle may free another.
        gc.collect()
    return int(ledgers_in_use())


def module_with(ledger):
    module = tf.Module()
    module.ledger = ledger
    module.read = tf.function(lambda key: ledger.read(key), input_signature=[KEY])
    module.push = tf.function(lambda key, digit: ledger.push(key, digit), input_signature=[KEY] * 2)
    return module


class Holding(keras.layers.Layer):
    def __init__(self, given=None, **options):
        super().__init__(**options)
        self.given, self.ledgers, self.notes = given, [Ledger(), Ledger()], Notes()

    def call(self, x):
        return self.ledgers[1].weigh(x)

    def get_config(self):
        return {"given": keras.utils.serialize_keras_object(self.given)}

    @classmethod
    def from_config(cls, config):
        return cls(keras.utils.deserialize_keras_object(config["given"]))


class Subclass(Ledger):
    def __init__(self, label):
        super().__init__(base=2)
        self.label = label


def test_class_has_the_attributes_and_a_method_for_each_op():
    assert str(inspect.signature(Ledger.__init__)) == "(_self, /, base=10, width=1, name=None)"
    assert Ledger.__doc__.startswith("Keeps a number for each key.")
    first, second = Ledger(), Ledger(base=2, width=3)
    for ledger in (first, second, second):
        assert ledger.push(key=7, digit=1) is None
    assert_equal(first.read(7), [1])
    assert_equal(ledger_read(second, 7), [3, 3, 3])
    assert isinstance(first, Ledger) and second.settings == {"base": 2, "width": 3}
    assert static_shapes(second.read, KEY) == [[3]]


def test_wrong_arguments_are_named():
    with pytest.raises(tf.errors.InvalidArgumentError, match="base is 1, but must be at least 2"):
        Ledger(base=1)
    with pytest.raises(TypeError, match="width must be an integer"):
        Ledger(width=1.5)
    with pytest.raises(TypeError, match="must be an object of the class Ledger, but is a list"):
        ledger_read([1, 2], 7)
    with pytest.raises(tf.errors.InvalidArgumentError, match="is a Agreed>Notes, which this op"):
        ledger_read(Notes(), 7)
    with pytest.raises(tf.errors.FailedPreconditionError, match="names no state"):
        ledger_read(tf.constant([1, 2], tf.int64), 7)
    with pytest.raises(tf.errors.InvalidArgumentError, match="one object, and the op changes it"):
        (ledger := Ledger()).add(ledger)


def test_state_ends_with_its_object_and_with_a_loaded_model(tmp_path):
    before, module = in_use(), module_with(ledger_of({1: 5}))
    module.read(1)
    tf.saved_model.save(module, str(tmp_path))
    assert in_use() == before + 1
    del module
    assert in_use() == before
    loaded = tf.saved_model.load(str(tmp_path))
    assert_equal(loaded.read(1), [5])
    assert in_use() == before + 1
    del loaded
    assert in_use() == before


def test_calls_keep_their_order_in_functions_loops_and_branches():
    ledger = Ledger()
    inner = tf.function(lambda: ledger.push(0, 2))

    @tf.function
    def spell(count):
        slow = tf.cast(tf.reduce_max(tf.linalg.matmul(*[tf.ones([200, 200])] * 2)) / 200, tf.int32)
        ledger.push(0, slow)
        first = ledger.read(0)
        inner()
        for digit in tf.range(3, 3 + count):
            if digit != 4:
                ledger.push(0, digit)
        return first, ledger.read(0)

    assert_equal(spell(tf.constant(4)), [[1], [12356]])


def test_threads_and_a_pipeline_lose_no_call():
    total, one = Ledger(), ledger_of({0: 1})

    def add(x):
        total.add(one)
        return x

    def in_a_pipeline(_):
        return len(list(tf.data.Dataset.range(250).map(add, num_parallel_calls=4)))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(in_a_pipeline, range(4))) == 1000
    assert numbers_in(total) == {0: 1000}


def test_two_states_are_locked_in_one_order():
    a, b = Ledger(), Ledger()

    @tf.function
    def often(to, other):
        for _ in tf.range(2000):
            to.add(other)

    a.push(0, 0), often(a, b), often(b, a)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(often, [a, b] * 2, [b, a] * 2, timeout=60))
    assert numbers_in(b) == {0: 0}


def test_state_is_made_only_in_a_first_trace():
    with pytest.raises(ValueError, match="Make it outside the function, or only in its first call"):
        tf.function(lambda: Ledger().read(0))()
    made = []

    @tf.function
    def lazily():
        if not made:
            made.append(Ledger())
        made[0].push(0, 1)

    lazily(), lazily()
    assert numbers_in(made[0]) == {0: 11}


def test_restore_that_fails_leaves_the_old_state():
    ledger = ledger_of({1: 5})
    with pytest.raises(tf.errors.InvalidArgumentError, match="outside values"):
        ledger.restore([1, 2], [9])
    assert numbers_in(ledger) == {1: 5}


def test_checkpoint_restores_now_or_once_the_state_is_made(tmp_path):
    path = tf.train.Checkpoint(ledger=ledger_of({1: 5, 2: 6})).write(str(tmp_path / "saved"))
    other, later = ledger_of({3: 7}), tf.train.Checkpoint()
    tf.train.Checkpoint(ledger=other).read(path).assert_consumed()
    status = later.read(path)
    later.ledger = Ledger()
    status.assert_consumed()
    assert numbers_in(other) == numbers_in(later.ledger) == {1: 5, 2: 6}


def test_asynchronous_checkpoint_holds_the_state_of_its_moment(tmp_path):
    ledger, options = (
        Ledger(),
        tf.train.CheckpointOptions(experimental_enable_async_checkpoint=True),
    )
    checkpoint, paths = tf.train.Checkpoint(ledger=ledger), []
    if tf.__version__.startswith(("2.12.", "2.13.", "2.14.")):
        with pytest.raises(NotImplementedError, match="Save a plain one"):
            checkpoint.save(str(tmp_path / "saved"), options)
        return
    for digit in (1, 2, 3):
        ledger.push(0, digit)
        paths.append(checkpoint.save(str(tmp_path / "saved"), options))
    ledger.push(0, 4)
    checkpoint.sync()
    for path, number in zip(paths, (1, 12, 123), strict=True):
        tf.train.Checkpoint(ledger=(other := Ledger())).restore(path)
        assert numbers_in(other) == {0: number}


def test_saved_model_loads_twice_is_saved_again_and_runs_in_a_session(tmp_path):
    first, second = str(tmp_path / "first"), str(tmp_path / "second")
    tf.saved_model.save(module_with(ledger_of({1: 5}, base=100, width=2)), first)
    a, b = tf.saved_model.load(first), tf.saved_model.load(first)
    a.push(1, 6)
    both = tf.Module()
    both.a, both.b = a, b
    both.f = tf.function(
        lambda key: tf.concat([a.read(key), b.read(key)], 0), input_signature=[KEY]
    )
    tf.saved_model.save(both, second, signatures=both.f)
    gc.collect()
    assert_equal(both.f(1), [506, 506, 5, 5])
    assert_equal(tf.saved_model.load(second).f(1), [506, 506, 5, 5])
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        model = tf.compat.v1.saved_model.load(session, ["serve"], second)
        signature = model.signature_def["serving_default"]
        (result,) = signature.outputs.values()
        assert_equal(session.run(result.name, {signature.inputs["key"].name: 1}), [506, 506, 5, 5])


def test_pickle_and_copy_hold_the_settings_the_content_and_a_subclass():
    notes, labelled = Notes(), Subclass("odd")
    notes.restore(TEXTS, tf.constant(1.5, tf.bfloat16))
    labelled.push(1, 1)
    for move in (copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))):
        other_notes, other = move([notes, labelled])
        other.push(1, 1)
        assert (other.label, numbers_in(other), numbers_in(labelled)) == ("odd", {1: 3}, {1: 1})
        assert isinstance(other, Subclass)
        texts, weight = other_notes.save()
        assert (texts.numpy().tolist(), float(weight)) == (TEXTS, 1.5)


def test_gradient_reads_the_state():
    ledger, x = ledger_of({1: 0, 2: 0, 3: 0}), tf.Variable([1.0, 2.0])
    for weigh in (ledger.weigh, tf.function(ledger.weigh)):
        with tf.GradientTape() as tape:
            y = weigh(x)
        assert_equal(tape.gradient(y, x), [3, 3])


@with_keras_3
def test_any_layer_that_holds_states_saves_them(tmp_path):
    layer = Holding(ledger_of({4: 2}, base=7))
    model = keras.Sequential([keras.Input([2]), layer])
    layer.ledgers[1].restore([1, 2], [3, 4])
    layer.notes.restore(TEXTS, tf.constant(1.5, tf.bfloat16))
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras", {"Holding": Holding}).layers[0]
    assert list(map(numbers_in, [loaded.given, *loaded.ledgers])) == [{4: 2}, {}, {1: 3, 2: 4}]
    assert loaded.given.settings["base"] == 7
    assert loaded.notes.save().texts.numpy().tolist() == TEXTS
    with pytest.raises(TypeError, match="inside a layer that holds that as an attribute"):
        layer.given.weigh(keras.Input([2]))


def test_old_format_of_keras_is_refused(tmp_path):
    (tmp_path / "model.h5").write_text("earlier")
    with pytest.raises(ValueError, match=r"cannot hold the model's state\. Save a \.keras"):
        keras.Sequential([keras.Input([2]), Holding()]).save(str(tmp_path / "model.h5"))
    assert (tmp_path / "model.h5").read_text() == "earlier"


def test_weights_of_a_model_hold_its_states():
    first, second = (
        keras.Sequential([keras.Input([2]), Holding(), keras.layers.Dense(1)]) for _ in range(2)
    )
    first.layers[0].ledgers[1].restore([1, 2], [3, 4])
    first.layers[0].notes.restore(TEXTS, tf.constant(1.5, tf.bfloat16))
    weights = first.get_weights()
    first.layers[0].ledgers[1].push(1, 1)

    second.set_weights(weights)
    assert list(map(numbers_in, second.layers[0].ledgers)) == [{}, {1: 3, 2: 4}]
    texts, weight = second.layers[0].notes.save()
    assert (texts.numpy().tolist(), float(weight)) == (TEXTS, 1.5)
    assert_equal(second.weights[0].numpy(), first.weights[0].numpy())

    for count in (2, len(weights) - 1, len(weights) + 1):
        with pytest.raises(ValueError, match=f"has got {count} weights, but takes {len(weights)}"):
            second.set_weights((weights * 2)[:count])
    with pytest.raises(TypeError, match="have become float64"):
        second.set_weights((x + x) / 2 for x in weights)
    assert numbers_in(second.layers[0].ledgers[1]) == {1: 3, 2: 4}


@with_keras_3
def test_keras_does_not_choose_xla_on_a_machine_with_a_gpu(monkeypatch):
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: [gpu])
    plain, holding = (
        keras.Sequential([keras.Input([2]), x]) for x in (keras.layers.ReLU(), Holding())
    )
    plain.compile(), holding.compile()
    assert plain.jit_compile and not holding.jit_compile
    assert_equal(holding.predict(np.ones([1, 2]), verbose=0), [[0, 0]])
