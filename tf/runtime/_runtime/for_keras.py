"""Lets an op's function take the tensors and the variables of Keras 3, on any backend."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import keras

from . import attributes, keras_scopes
from .definitions import ON_VALUES, Definition, grouped, spread
from .precision import NARROW, cast_inputs, dtype_of
from .results import packed, with_new_values

if TYPE_CHECKING:
    from .dispatch import Ops


def definition_of(ops: Ops, op: str) -> Definition:
    if (backend := keras.backend.backend()) not in ("tensorflow", "jax", "torch"):
        raise NotImplementedError(
            f"{op} cannot run on Keras's backend {backend}. Set KERAS_BACKEND to tensorflow, jax "
            "or torch."
        )
    definition: Definition = ops.in_framework(backend)[op].definition
    return definition


def _cast_for(definition: Definition, args: Sequence[Any], scope: Any) -> list[Any] | None:
    if getattr(scope, "dtype", None) not in NARROW:
        return None
    given = dict(zip(definition.parameters(), args, strict=False))
    changed = cast_inputs(definition, given, scope.dtype, keras.ops.cast)
    return [*(given | changed).values(), args[-1]] if changed else None


def as_autocast(definition: Definition, args: Sequence[Any]) -> list[Any] | None:
    """Takes a call that has failed. If a layer's mixed precision may be why, mends its dtypes."""
    return _cast_for(definition, args, keras_scopes.current("autocast"))


def _value(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return list(map(_value, x))
    return keras.ops.convert_to_tensor(x) if isinstance(x, keras.Variable) else x


def call_with_values(ops: Ops, op: str, *args: Any) -> Any:
    """A variable gives its value in the dtype that the layer computes in, unless it is updated."""
    definition, backend = definition_of(ops, op), keras.backend.backend()
    if not (count := len(definition.variables)):
        return ops.call(op, list(map(_value, args)), backend)
    scope, updated = keras_scopes.current("autocast"), args[:count]
    with type(scope)(None) if scope else nullcontext():
        given = [*updated, *map(_value, args[count:])]
        given = _cast_for(definition, given, scope) or given
        is_in_place = backend == "tensorflow" and not keras_scopes.current("stateless")
        if is_in_place or not all(isinstance(x, keras.Variable) for x in updated):
            return ops.call(op, given, backend)
        found = ops.call(op + ON_VALUES, list(map(_value, given)), backend)
        result, new = with_new_values(op, [y.name for y in definition.outputs], count, found)
        for variable, each in zip(updated, new, strict=True):
            variable.assign(each)
    return result


class _Layer(keras.layers.Layer):  # type: ignore[misc]
    """One call of an op in a functional model.

    `arguments` has each parameter of the op. `places` names the input and the item that each of the
    layer's own inputs fills in.
    """

    ops: Ops
    op: str

    def __init__(self, arguments: dict[str, Any], places: Sequence[Any], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        # A function keeps Keras from tracking the containers, which would change their types.
        self._settings: Callable[[], Any] = lambda: (arguments, places)

    def get_config(self) -> dict[str, Any]:
        arguments, places = keras.saving.serialize_keras_object(list(self._settings()))
        return {**super().get_config(), "arguments": arguments, "places": places}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> _Layer:
        return cls(
            **config | {"arguments": keras.saving.deserialize_keras_object(config["arguments"])}
        )

    def _given(self, definition: Definition, inputs: Sequence[Any]) -> dict[str, Any]:
        arguments, places = self._settings()
        # A model that an earlier build has saved may lack a parameter that has a default.
        given: dict[str, Any] = {name: arguments.get(name) for name in definition.parameters()}
        if lacking := arguments.keys() - given.keys():
            raise ValueError(
                f"The model sets {min(lacking)}, which {self.op} lacks. Use the package that the "
                "model was made with, or a newer one."
            )
        for each in definition.inputs:
            items = list(given[each.name]) if each.is_list else [given[each.name]]
            for (name, item), x in zip(places, inputs, strict=True):
                if name == each.name:
                    items[item] = x
            given[each.name] = items if each.is_list else items[0]
        for attr in definition.attrs:
            if attr.kind == "string" and (text := given.get(attr.name)) is not None:
                given[attr.name] = keras.tree.map_structure(lambda x: x.encode("latin-1"), text)
        if self.compute_dtype in NARROW:
            given |= cast_inputs(definition, given, self.compute_dtype, keras.ops.cast)
        return given

    def call(self, inputs: Sequence[Any]) -> Any:
        definition = definition_of(self.ops, self.op)
        args = [*self._given(definition, inputs).values(), None]
        return keras.tree.flatten(self.ops.call(self.op, args, keras.backend.backend()))

    def compute_output_spec(self, inputs: Sequence[Any]) -> Any:
        definition = definition_of(self.ops, self.op)
        given = self._given(definition, inputs)
        attrs = _attributes(definition, given)
        tensors = [(x, item) for x in definition.inputs for item in x.items_of(given[x.name])]
        known = {
            each.name: keras.ops.convert_to_numpy(x).ravel().tolist()
            for each, x in tensors
            if each.decides_shape and not isinstance(x, keras.KerasTensor)
        }
        shapes = definition.shapes(attrs, known, [_shape(x) for _, x in tensors])
        outputs = zip(spread(definition.outputs, attrs.__getitem__), shapes, strict=True)
        if None in shapes:
            raise ValueError(
                f"The rank of an output of {self.op} is not known before it runs, but Keras needs "
                "it. Call the op inside a layer that has a compute_output_shape."
            )
        return [keras.KerasTensor(shape, y.dtype or attrs[y.type_attr]) for y, shape in outputs]


def _shape(value: Any) -> Any:
    return value.shape if hasattr(value, "shape") else keras.ops.convert_to_numpy(value).shape


def _attributes(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    """Returns the value of each attribute, with those that the inputs decide."""
    found = dict(given)
    for each in definition.inputs:
        items = each.items_of(given[each.name])
        found[each.length_attr] = len(items)
        for x in filter(dtype_of, items):
            if each.type_attr not in found or isinstance(x, keras.KerasTensor):
                found[each.type_attr] = dtype_of(x)
    attrs = {
        x.name: attributes.converted(definition.name, x, found[x.name]) for x in definition.attrs
    }
    return attrs | {
        x.name: found.get(x.name) or x.default or "float32" for x in definition.type_attrs
    }


@functools.cache
def _layer_class(ops: Ops, op: str) -> Any:
    layer = type(op.rpartition(">")[2], (_Layer,), {"ops": ops, "op": op})
    return keras.saving.register_keras_serializable("tfop", op)(layer)


def register(ops: Ops) -> None:
    """Lets Keras load a model that holds these ops."""
    for op in ops.names:
        _layer_class(ops, op)


def register_state(cls: type, name: str) -> None:
    """Lets Keras load a layer that was given such a state."""
    keras.saving.register_keras_serializable("tfop.state", name)(cls)


def name_as(cls: type, other: type) -> None:
    """Has Keras store an object of the first class under the registered name of the second."""
    package, _, name = keras.saving.get_registered_name(other).partition(">")
    if name:
        keras.saving.register_keras_serializable(package, name)(cls)


def _storable(definition: Definition, given: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings as JSON can hold them."""
    stored = {}
    for attr in (each for each in definition.attrs if each.name in given):
        value = attributes.converted(definition.name, attr, given[attr.name])
        items = [
            x.decode("latin-1") if isinstance(x, bytes) else x for x in keras.tree.flatten(value)
        ]
        stored[attr.name] = items if attr.is_list else items[0]
    for each in definition.type_attrs:
        if given.get(each.name) is not None:
            stored[each.name] = keras.backend.standardize_dtype(given[each.name])
    return stored


def call_in_model(ops: Ops, op: str, *args: Any) -> Any:
    """Takes a call with a KerasTensor, and adds a layer for it to the model that is being built."""
    definition = definition_of(ops, op)
    if definition.has_state or definition.variables:
        raise TypeError(
            f"{op} takes a state or a variable, which a functional model would not save. Call the "
            "op inside a layer that holds that as an attribute."
        )
    given = dict(zip(definition.parameters(), args, strict=False))
    arguments, places, inputs = _storable(definition, given), [], []
    for each in definition.inputs:
        items = each.items_of(given[each.name])
        for at, x in enumerate(items):
            if isinstance(x, keras.Variable):
                raise TypeError(
                    f"{op}: {each.name} is a variable, which a functional model would neither "
                    "train nor save. Call the op inside a layer that owns the variable."
                )
            if isinstance(x, keras.KerasTensor):
                places.append([each.name, at])
                inputs.append(x)
                items[at] = None
            elif dtype_of(x):
                items[at] = keras.ops.convert_to_numpy(x)
        arguments[each.name] = items if each.is_list else next(iter(items), None)
    flat = _layer_class(ops, op)(arguments, places, name=args[-1])(inputs)
    lengths = {x.length_attr: len(x.items_of(given[x.name])) for x in definition.inputs}
    return packed(op, grouped(definition.outputs, (arguments | lengths).__getitem__, flat))
