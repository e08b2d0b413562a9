"""The Python class of a state. The build writes a subclass for each, with a method for each op.

Each framework finds what a model holds by its class. So an object's own class also derives from
its framework's layer or module, which `bases` in that framework's folder names.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from . import attributes, keras_weights
from .definitions import CREATE, RESTORE, SAVE
from .results import result_class
from .signatures import left_alone_by_autograph

_HOLDERS = {"tensorflow": "for_tensorflow.resources", "torch": "for_torch.modules"}


class Kind(NamedTuple):
    """The ops that make, save and restore one class of state, in one framework."""

    name: str
    create: Any
    save: Any
    restore: Any


class State:
    _declared: ClassVar[tuple[Any, str]]  # It has the dispatch.Ops and the state's name.
    _tfop_framework: ClassVar[str]
    _tfop_state: Any  # It is the framework's holder, with `save`, `restore` and `settings`.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_declared" in vars(cls):
            ops, name = cls._declared
            ops.with_keras(lambda for_keras: for_keras.register_state(cls, name))

    @left_alone_by_autograph
    def __new__(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if not hasattr(cls, "_tfop_framework"):
            cls = _in_framework(cls, cls._declared[0].framework_for_states())
        new = super(State, cls).__new__  # noqa: UP008
        return new(cls) if new is object.__new__ else new(cls, *args, **kwargs)

    @classmethod
    def in_framework(cls, framework: str) -> Any:
        """Returns the class whose objects serve "tensorflow" or "torch"."""
        if framework not in _HOLDERS:
            raise ValueError(f'The framework is {framework!r}. Use "tensorflow" or "torch".')
        return _in_framework(cls.__mro__[hasattr(cls, "_tfop_framework")], framework)

    def __init__(self, values: list[Any], name: str | None) -> None:
        """`values` has each attribute, in the order of the parameters."""
        ops, state = self._declared
        found = ops.in_framework(self._tfop_framework)
        kind = Kind(state, *(found[state + each] for each in (CREATE, SAVE, RESTORE)))
        definition = kind.create.definition
        given = dict(zip(definition.parameters(), values, strict=True))
        settings = {x.name: attributes.converted(state, x, given[x.name]) for x in definition.attrs}
        super().__init__(kind, settings, name)  # type: ignore[call-arg]
        vars(self)["_members_of_base"] = frozenset([*vars(self), "_members_of_base"])

    @property
    def settings(self) -> dict[str, Any]:
        """The attributes that the object was made with."""
        holder, found = self._tfop_state, {}
        for attr in holder.kind.create.definition.attrs:
            value = holder.settings[attr.name]
            items = [
                attributes.readable(attr.kind, x) for x in (value if attr.is_list else [value])
            ]
            found[attributes.python_name(attr.name)] = items if attr.is_list else items[0]
        return found

    @left_alone_by_autograph
    def save(self) -> Any:
        """Returns the tensors that hold the state, as a named tuple."""
        tensors = self._tfop_state.save()
        return result_class(self._declared[1], tuple(tensors))._make(tensors.values())

    @left_alone_by_autograph
    def restore(self, *tensors: Any) -> None:
        """Takes the tensors of `save`. If it fails, the state stays as it was."""
        names = [each.name for each in self._tfop_state.kind.save.definition.outputs]
        if len(tensors) != len(names):
            raise TypeError(f"restore takes {', '.join(names)}, but has got {len(tensors)} values.")
        self._tfop_state.restore(dict(zip(names, tensors, strict=True)))

    # Keras calls the next four.

    def get_config(self) -> dict[str, Any]:
        return self.settings | {"name": getattr(self, "name", None)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)

    def save_own_variables(self, store: Any) -> None:
        for name, array in _as_plain_arrays(self._tfop_state).items():
            store[name] = array

    def load_own_variables(self, store: Any) -> None:
        self._tfop_state.restore(_from_plain_arrays(self._tfop_state, store))

    def _array_names(self) -> list[str]:
        """Names what save_own_variables stores."""
        outputs = self._tfop_state.kind.save.definition.outputs
        return [x.name for x in outputs] + [
            f"{x.name}.lengths" for x in outputs if x.dtype == "string"
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        cls = type(self).__mro__[1]
        own = {
            x: value for x, value in vars(self).items() if x not in vars(self)["_members_of_base"]
        }
        holder = self._tfop_state
        made_from = vars(cls).get("_reference", cls), self.settings, getattr(self, "name", None)
        return _unpickled, (*made_from, self._tfop_framework, _as_plain_arrays(holder)), own

    def __setstate__(self, own: dict[str, Any]) -> None:
        for name, value in own.items():
            setattr(self, name, value)


def _unpickled(cls: Any, settings: Any, name: str | None, framework: str, arrays: Any) -> State:
    """Pickles hold this function's name and arguments, so those must stay."""
    state: State = State.__new__(_in_framework(cls, framework))
    generated = next(each for each in cls.__mro__ if "_declared" in vars(each))
    generated.__init__(state, **settings, name=name)
    state.load_own_variables(arrays)
    return state


@functools.cache
def _in_framework(cls: Any, framework: str) -> Any:
    bases = importlib.import_module(f"{__package__}.{_HOLDERS[framework]}").bases()
    keras_weights.include_states(bases)
    members = {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
    combined = type(cls.__name__, (cls, *bases), members | {"_tfop_framework": framework})
    cls._declared[0].with_keras(lambda for_keras: for_keras.name_as(combined, cls))
    return combined


def _as_plain_arrays(holder: Any) -> dict[str, Any]:
    """Keras's files and pickles hold these. HDF5 has no bfloat16, and no text with a zero byte."""
    import numpy as np

    plain = {}
    for name, array in holder.arrays().items():
        if array.dtype == object:
            plain[f"{name}.lengths"] = np.vectorize(len, [np.int64])(array)
            array = np.frombuffer(b"".join(array.flat), np.uint8)
        plain[name] = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    return plain


def _from_plain_arrays(holder: Any, store: Mapping[str, Any]) -> dict[str, Any]:
    import numpy as np

    def read(name: str) -> Any:
        if name not in store.keys():  # noqa: SIM118  Keras's store has no `in`.
            raise ValueError(f"The file has no tensor {name} for the {holder.kind.name}.")
        return np.asarray(store[name])

    arrays = {}
    for each in holder.kind.save.definition.outputs:
        array = read(each.name)
        if array.dtype.kind == "f" and not each.dtype.startswith(("float", "complex")):
            raise TypeError(
                f"The {each.name} of a {holder.kind.name} must be as they were saved, but have "
                f"become {array.dtype}, which may have rounded them. Pass them unchanged."
            )
        if each.dtype == "string":
            data, lengths = array.tobytes(), read(f"{each.name}.lengths")
            spans = zip(np.cumsum(lengths).tolist(), lengths.ravel().tolist(), strict=True)
            texts = [data[end - length : end] for end, length in spans]
            array = np.array(texts, object).reshape(lengths.shape)
        arrays[each.name] = holder.from_bits(array) if each.dtype == "bfloat16" else array
    return arrays
