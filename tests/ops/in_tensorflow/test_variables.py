"""The ops of tests/agreement/ops_with_effects.cc that update variables."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor

import effects
import numpy as np
import pytest
import tensorflow as tf
from effects import momentum, shift

from tests.ops.in_tensorflow.asserts import assert_equal, static_shapes
from tfop.testing import check_op

MINOR = int(tf.__version__.split(".")[1])
LIBRARY = ctypes.CDLL(f"{effects.__path__[0]}/python/ops/_effects_ops.so")
IS_IN_PLACE = bool(LIBRARY.portable_updates_in_place())
with_xla = pytest.mark.skipif(
    MINOR < 16 or sys.platform != "linux",
    reason="Portable ops run under XLA from TensorFlow 2.16.",
)


def pair(size=3, dtype=tf.float32):
    return [tf.Variable(tf.zeros([size], dtype)) for _ in range(2)]


def ops_in(function):
    graph = function.get_concrete_function().graph.as_graph_def()
    return {n.op for n in [*graph.node, *(n for f in graph.library.function for n in f.node_def)]}


def test_is_in_place_wherever_tensorflow_has_the_functions():
    assert (sys.platform == "linux" and MINOR not in (20, 21)) == IS_IN_PLACE
    weights, speed = pair()
    found = ops_in(tf.function(lambda: momentum(weights, speed, [1, 1, 1])))
    assert ("AssignVariableOp" not in found) == IS_IN_PLACE


def test_updates_and_leaves_earlier_reads_as_they_were():
    weights, speed = pair(dtype=tf.float64)
    before = tf.convert_to_tensor(weights)
    for _ in range(2):
        assert momentum(weights, speed, [1, 2, 0.1], momentum=0.1) is None
    fast = 0.1 * np.array([1, 2, 0.1]) + [1, 2, 0.1]
    assert_equal(speed, fast)
    assert_equal(weights, -fast - [1, 2, 0.1])
    assert_equal(before, [0, 0, 0])
    momentum(speed, weights, speed, momentum=0)  # The gradient shares a variable's memory.
    assert_equal(weights, fast)


def test_reads_in_a_graph_keep_their_order():
    numbers = tf.Variable([0.0, 0.0])

    @tf.function
    def spell():
        before, first = numbers + 0, shift(numbers, 1, digit=1)
        numbers.assign_add([0, 1])
        shift(numbers, 1, digit=3)
        return before[1], first, numbers[1]

    assert_equal(spell(), [0, 1, 23])
    assert static_shapes(lambda key: shift(numbers, key, 1), tf.TensorSpec(None, tf.int32)) == [[]]


def eager(step):
    return step


def compiled(step):
    return tf.function(step, jit_compile=True)


@pytest.mark.parametrize("wrap", [eager, tf.function, pytest.param(compiled, marks=with_xla)])
@pytest.mark.parametrize("is_saved", [False, True])
def test_eight_threads_lose_no_step(wrap, is_saved, tmp_path):
    model, ones = tf.Module(), tf.ones([256])
    model.weights, model.speed = pair(256)
    model.step = wrap(lambda: momentum(model.weights, model.speed, ones, momentum=0))
    if is_saved:  # A SavedModel takes the slower way.
        step = model.step  # Up to TensorFlow 2.13 it gives a node, which no function may return.
        model.step = tf.function(lambda: [step()][1:], input_signature=[])
        tf.saved_model.save(model, str(tmp_path))
        model = tf.saved_model.load(str(tmp_path))
        assert "Agreed>Momentum" not in ops_in(model.step)
    steps = 1000 if wrap is tf.function or not is_saved else 50
    model.step()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: [model.step() for _ in range(steps)], range(8)))
    assert_equal(model.weights, np.full(256, -8 * steps - 1))


def test_wrong_arguments_are_named_and_change_nothing():
    weights, speed = pair()
    with pytest.raises(TypeError, match="weights must be a variable, but is a EagerTensor"):
        momentum(weights + 0, speed, [1, 1, 1])
    with pytest.raises(ValueError, match="speed is the same variable as an earlier input"):
        momentum(weights, weights, [1, 1, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="must have the same shape"):
        momentum(weights, speed, [1, 1])
    with pytest.raises(ValueError, match="must have the same shape"):
        tf.function(lambda: momentum(weights, speed, [1, 1]))()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"float|double"):
        momentum(weights, tf.Variable(np.zeros(3)), [1, 1, 1])
    assert_equal([weights, speed], np.zeros([2, 3]))
    momentum(weights, speed, [1, 1, 1])  # No failure has kept a lock.


@pytest.mark.skipif(not hasattr(tf.keras, "KerasTensor"), reason="This is an optimizer of Keras 3.")
@pytest.mark.parametrize("jit_compile", [False, pytest.param(True, marks=with_xla)])
def test_optimizer_of_keras_agrees_with_its_own(jit_compile):
    keras = tf.keras

    class Fused(keras.optimizers.Optimizer):
        def build(self, variables):
            super().build(variables)
            self.speeds = [self.add_variable_from_reference(x, "speed") for x in variables]

        def update_step(self, gradient, variable, learning_rate):
            speed = self.speeds[self._get_variable_index(variable)]
            momentum(variable, speed, learning_rate * gradient, momentum=0.5)

    found = []
    for optimizer in (Fused(0.125), keras.optimizers.SGD(0.125, momentum=0.5)):
        model = keras.Sequential(
            [keras.Input([2]), keras.layers.Dense(1, kernel_initializer="ones")]
        )
        model.compile(optimizer, "mse", jit_compile=jit_compile)
        model.fit(np.eye(2), np.array([3.0, -1.0]), epochs=4, verbose=0)
        found.append(model.get_weights()[0])
    np.testing.assert_allclose(*found, rtol=1e-6)


def test_check_op_compares_the_variables_of_an_op_with_no_output():
    def reference(weights, speed, gradient):
        return weights - (0.5 * speed + gradient), 0.5 * speed + gradient

    sample = (tf.Variable([1.0, 2.0]), tf.Variable([0.5, -1.0]), np.float32([3, 4]))
    checks = ["values", "function", "shapes", "repeatable", "gradient", "jax"]
    assert "values" in check_op(momentum, [sample], reference, checks=checks, isolate=False).passed
    with pytest.raises(AssertionError, match="values"):
        check_op(momentum, [sample], lambda *x: x[:2], checks=["values"], isolate=False)
