"""A state in TensorFlow. All that the runtime assumes about how it stores one is in this file.

The op that makes a state gives a token, and the state lasts as long as that tensor's memory. A
variable's handle holds the token, so graphs capture the state as they do a lookup table. The hooks
that put its tensors into a checkpoint are private, and are tested before the first state is made.
"""

from __future__ import annotations

import functools
import itertools
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf

from ..signatures import left_alone_by_autograph
from ..states import Kind
from . import effects, internals

_CPU = "/device:CPU:0"
_numbers = itertools.count()
_Resource: Any = tf.saved_model.experimental.TrackableResource


def _new_handle() -> tf.Tensor:
    """In eager mode, the variable ends with its handle. A session needs one that has a name."""
    name = f"tfop_state_{next(_numbers)}"
    if tf.executing_eagerly() and (
        nameless := internals.find("python.eager.context:anonymous_name")
    ):
        name = nameless()
    return tf.raw_ops.VarHandleOp(dtype=tf.int64, shape=[2], shared_name=name)


class _Contents:
    """A state by its token alone. In a graph, each run makes its own."""

    is_local = True

    def __init__(self, kind: Kind, settings: dict[str, Any]) -> None:
        self.kind, self.settings = kind, settings
        self.encoded = kind.create.definition.encoded(settings)
        self.token = self._new_token()

    def _new_token(self) -> tf.Tensor:
        create = self.kind.create
        return create.run(*map(self.settings.get, create.definition.parameters()), None)

    def token_in_graph(self) -> tf.Tensor:
        return effects.with_settings(self.token, self.encoded)

    def empty_like(self) -> _Contents:
        """check_op gives each call a state of its own."""
        return _Contents(self.kind, self.settings)

    def save(self) -> dict[str, tf.Tensor]:
        names = [each.name for each in self.kind.save.definition.outputs]
        result = self.kind.save.run(self, None)
        return dict(zip(names, result if len(names) > 1 else [result], strict=True))

    def restore(self, tensors: Mapping[str, Any]) -> Any:
        given = (tensors[each.name] for each in self.kind.save.definition.outputs)
        return self.kind.restore.run(self, *given, None)

    def arrays(self) -> dict[str, Any]:
        return {
            name: np.asarray(x.numpy(), x.dtype.as_numpy_dtype) for name, x in self.save().items()
        }

    @staticmethod
    def from_bits(array: Any) -> Any:
        return array.view(tf.bfloat16.as_numpy_dtype)


class Holder(_Contents, _Resource):  # type: ignore[misc]
    is_tfop_state = True

    def __init__(self, kind: Kind, settings: dict[str, Any], device: str) -> None:
        _Resource.__init__(self, device=_CPU)  # A SavedModel stores this, and must name no job.
        with tf.device(device):
            _Contents.__init__(self, kind, settings)
            self._resource_handle = _new_handle()
            tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=self.token)
        self.device, self.is_local = device, "/job:localhost/" in self.token.device

    def token_in_graph(self) -> tf.Tensor:
        with tf.device(None):
            token = tf.raw_ops.ReadVariableOp(resource=self.resource_handle, dtype=tf.int64)
        return effects.with_settings(token, self.encoded)

    # TensorFlow calls the rest. A loaded model saves, restores and initialises in an order that
    # depends on the loader. So in a graph, whichever comes first makes the state.

    def _create_resource(self) -> tf.Tensor:
        return _new_handle()

    def _initialize(self) -> None:
        def start() -> None:
            tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=self._new_token())

        if not tf.executing_eagerly():
            exists = tf.raw_ops.VarIsInitializedOp(resource=self.resource_handle)
            tf.cond(exists, lambda: None, start)

    @left_alone_by_autograph
    def _serialize_to_tensors(self) -> dict[str, tf.Tensor]:
        self._initialize()
        return self.save()

    @left_alone_by_autograph
    def _restore_from_tensors(self, tensors: Mapping[str, tf.Tensor]) -> Any:
        self._initialize()
        return self.restore(tensors)

    def _trackable_children(self, *args: Any, **kwargs: Any) -> Any:
        if sys._getframe(1).f_code.co_name == "_traverse_variables":
            raise NotImplementedError(
                f"An asynchronous checkpoint of TensorFlow {tf.__version__} copies only variables, "
                f"and would hold a later {self.kind.name}. Save a plain one, or use 2.15 or later."
            )
        return super()._trackable_children(*args, **kwargs)

    @left_alone_by_autograph
    def _copy_trackable_to_cpu(self, object_map: Any) -> None:
        """An asynchronous checkpoint writes this copy, while the state goes on changing."""
        if self not in object_map:
            object_map[self] = Holder(self.kind, self.settings, self.device)
        object_map[self].restore(self.save())


class _Layer:
    """Makes a state a layer. Keras then saves it, and does not choose XLA for its model."""

    def __init__(self, kind: Kind, settings: dict[str, Any], name: str | None) -> None:
        super().__init__(name=name)  # type: ignore[call-arg]
        self.supports_jit, self.built = False, True
        if not tf.compat.v1.executing_eagerly_outside_functions():
            raise RuntimeError(f"A {kind.name} needs eager mode. Make it outside a tf.Graph.")
        try:
            # A variable gets its place from the strategy, and tf.function lets only a first trace
            # make one. The same must hold for a state.
            pilot = tf.Variable(lambda: tf.constant(0), trainable=False)
        except ValueError as error:
            raise ValueError(
                f"A {kind.name} is made in each trace of a tf.function, but would outlive the "
                "call, as a variable does. Make it outside the function, or only in its first call."
            ) from error
        with tf.init_scope():
            _check_hooks(kind.name)
            device = tf.DeviceSpec.from_string(pilot.device).replace(
                device_type="CPU", device_index=0
            )
            holder = Holder(kind, settings, device.to_string())
        holder.pilot = pilot
        self._tfop_state = holder


def bases() -> tuple[type, ...]:
    """On another backend than TensorFlow, Keras's layers are no part of a checkpoint."""
    layer, trackable = tf.keras.layers.Layer, tf.__internal__.tracking.AutoTrackable
    return (_Layer, layer) if issubclass(layer, trackable) else (_Layer, layer, trackable)


@functools.cache
def _hooks_work() -> bool:
    class Trial(_Resource):  # type: ignore[misc]
        found = None

        def _serialize_to_tensors(self) -> dict[str, tf.Tensor]:
            return {"value": tf.constant(7)}

        def _restore_from_tensors(self, tensors: Mapping[str, tf.Tensor]) -> None:
            self.found = int(tensors["value"])

    trial, folder = Trial(), f"ram://tfop-{uuid.uuid4().hex}"
    with suppress(Exception):
        checkpoint = tf.train.Checkpoint(trial=trial)
        checkpoint.read(checkpoint.write(f"{folder}/trial"))
        tf.io.gfile.rmtree(folder)
    return trial.found == 7


def _check_hooks(state: str) -> None:
    if not _hooks_work():
        raise NotImplementedError(
            f"The checkpoints of TensorFlow {tf.__version__} would lose what a {state} holds. "
            "Install an earlier TensorFlow, or build the package with a newer tfop."
        )


@functools.cache
def let_loaded_states_end() -> None:
    """Without this, a model that Python loads keeps its state until the process ends.

    The usual hook, _destroy_resource, also runs for a copy that saving makes, and would then empty
    the state. So a loaded resource gets a handle that has no name.
    """
    restored = internals.find("python.trackable.resource:RestoredResource")
    register = internals.find("python.saved_model.registration:register_serializable")
    if not (register and hasattr(restored, "_deserialize_from_proto")):
        return

    class Loaded(restored):  # type: ignore[misc, valid-type]
        is_tfop_state = True

        @classmethod
        def _deserialize_from_proto(cls, **parts: Any) -> Any:
            loaded = super()._deserialize_from_proto(**parts)
            if tf.executing_eagerly():
                with tf.device(_CPU):
                    loaded._resource_handle = _new_handle()
            return loaded

    def is_ours(value: Any) -> bool:
        return hasattr(type(value), "is_tfop_state")

    with suppress(ValueError):  # Another package has done it.
        register("tfop", "State", predicate=is_ours)(Loaded)
