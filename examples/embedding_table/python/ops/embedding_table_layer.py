"""The table as a Keras layer that trains itself."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from ._embedding_table_ops_functions import EmbeddingTable

keras = tf.keras


def _as_int64(keys: tf.Tensor) -> tf.Tensor:
    if keys.dtype.is_integer:
        return tf.cast(keys, tf.int64)
    # Keras traces a loaded model on floats, and drops its weights if that raises.
    message = (
        f"The keys are {keys.dtype.name}, which may have rounded them. Pass integers, "
        'and give keras.Input dtype="int64".'
    )
    with tf.control_dependencies([tf.debugging.Assert(False, [message])]):
        return tf.cast(keys, tf.int64)


@keras.utils.register_keras_serializable("embedding_table")
class DynamicEmbedding(keras.layers.Layer):  # type: ignore[misc, name-defined]
    """Turns any integers into rows of `dim` floats, and stores those that training has met.

    An optimizer knows only variables, so the layer makes its own step of gradient descent. It does
    so whenever the gradient of a call with training=True is computed, as `fit` does once a batch.
    """

    def __init__(
        self,
        dim: int,
        learning_rate: float = 0.1,
        initial_range: float = 0.05,
        seed: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(**options | {"autocast": False})
        self.learning_rate = learning_rate
        self.table = EmbeddingTable(dim, initial_range, seed)
        # A tape asks only for the gradients that lead to a variable.
        self.anchor = self.add_weight(name="anchor", shape=(), initializer="zeros", dtype="float32")
        self.built = True

    def compute_output_spec(self, keys: Any, training: bool = False) -> Any:
        return keras.KerasTensor((*keys.shape, self.table.settings["dim"]), self.compute_dtype)

    def _check_can_train(self) -> None:
        if "mixed_float16" in (self.dtype_policy.name, keras.mixed_precision.global_policy().name):
            raise ValueError(
                "DynamicEmbedding cannot undo the loss scaling of mixed_float16. Use "
                "mixed_bfloat16, or call its table's apply_gradient in a loop of your own."
            )
        if isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy):
            raise NotImplementedError(
                "Each worker of MultiWorkerMirroredStrategy would train a table of its own. Use "
                "ParameterServerStrategy, under which they share one."
            )

    def call(self, keys: Any, training: bool = False) -> tf.Tensor:
        keys = _as_int64(tf.convert_to_tensor(keys, dtype_hint=tf.int64))
        if not (training and self.trainable):
            return tf.cast(self.table.lookup(keys), self.compute_dtype)
        self._check_can_train()

        def lookup(anchor: tf.Tensor) -> Any:
            def step(gradient: tf.Tensor) -> tf.Tensor:
                self.table.apply_gradient(keys, gradient, self.learning_rate)
                return tf.zeros_like(anchor)

            return self.table.lookup(keys), step

        rows = tf.custom_gradient(lookup)(tf.convert_to_tensor(self.anchor))
        return tf.cast(rows, self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.table.settings, "learning_rate": self.learning_rate}
