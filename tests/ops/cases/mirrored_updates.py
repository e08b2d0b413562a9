"""An op updates each copy of a mirrored variable, or none. It needs a process of its own."""

import effects
import keras
import numpy as np
import pytest
import tensorflow as tf

CPU = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(CPU, [tf.config.LogicalDeviceConfiguration()] * 2)
STRATEGY = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def copies(variable):
    return [each.numpy().item() for each in STRATEGY.experimental_local_results(variable)]


def variables(**options):
    with STRATEGY.scope():
        return [tf.Variable([0.0], **options) for _ in range(2)]


def test_update_of_one_copy_is_refused():
    weights, speed = variables()

    def step(weights=weights):
        effects.momentum(weights, speed, [1.0])

    for run in (step, lambda: STRATEGY.run(step), lambda: STRATEGY.run(tf.function(step))):
        with pytest.raises(NotImplementedError, match="weights has a copy on each replica"):
            run()
    with STRATEGY.scope():
        STRATEGY.extended.update(weights, step)
    assert copies(weights) == [-1, -1] and copies(speed) == [1, 1]


def test_each_replica_updates_a_variable_of_its_own():
    weights, speed = variables(synchronization=tf.VariableSynchronization.ON_READ)
    STRATEGY.run(lambda: effects.momentum(weights, speed, [1.0]))
    assert copies(weights) == [-1, -1]


def test_optimizer_of_keras():
    class Fused(keras.optimizers.Optimizer):
        def build(self, variables):
            super().build(variables)
            self.speed = self.add_variable_from_reference(variables[0], "speed")

        def update_step(self, gradient, variable, learning_rate):
            effects.momentum(variable, self.speed, learning_rate * gradient, momentum=0.5)

    def trained(make_optimizer):
        with STRATEGY.scope():
            dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
            model = keras.Sequential([keras.Input([1]), dense])
            model.compile(make_optimizer(), "mse")
        model.fit(np.array([[1.0], [2.0]]), np.array([3.0, -1.0]), epochs=3, verbose=0)
        return copies(dense.kernel.value)

    expected = trained(lambda: keras.optimizers.SGD(0.125, momentum=0.5))
    np.testing.assert_allclose(trained(lambda: Fused(0.125)), expected, rtol=1e-6)
