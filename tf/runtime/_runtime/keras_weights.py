"""Keeps Keras from losing a state where it deals in weights alone. It serves Keras 2 and 3.

The first state changes those functions for all packages. A model with no state notices nothing.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

# Keras keeps these private, and has moved them twice.
_OLD_FORMAT = (
    "src.legacy.saving.legacy_h5_format",
    "src.saving.legacy.hdf5_format",
    "saving.legacy.hdf5_format",
)


def include_states(bases: Sequence[type]) -> None:
    """Takes the base classes of a state, of which one may be Keras's Layer."""
    for layer in (x for base in bases for x in base.__mro__ if "set_weights" in vars(x)):
        _wrap(layer, "get_weights", _get_weights)
        _wrap(layer, "set_weights", _set_weights)
        package = layer.__module__.partition(".")[0]
        for module in (sys.modules.get(f"{package}.{name}") for name in _OLD_FORMAT):
            _wrap(module, "save_model_to_hdf5", _refuse_states)
            _wrap(module, "save_weights_to_hdf5_group", _refuse_states)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name, None)
    if original is None or hasattr(original, "tfop_knows_states"):
        return

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    vars(wrapped)["tfop_knows_states"] = True
    setattr(owner, name, wrapped)


def _states_in(layer: Any) -> list[Any]:
    return [each for each in layer._flatten_layers() if hasattr(each, "_tfop_state")]


def _get_weights(original: Any, /, layer: Any) -> list[Any]:
    """The states' arrays come last, so that the others still line up with `layer.weights`."""
    weights = list(original(layer))
    for state in _states_in(layer):
        arrays: dict[str, Any] = {}
        state.save_own_variables(arrays)
        weights += map(arrays.get, state._array_names())
    return weights


def _set_weights(original: Any, /, layer: Any, weights: Iterable[Any]) -> Any:
    names = [(state, state._array_names()) for state in _states_in(layer)]
    if not names:
        return original(layer, weights)
    given, variables = list(weights), len(layer.weights)
    if len(given) != (count := variables + sum(len(each) for _, each in names)):
        raise ValueError(
            f"{layer.name} has got {len(given)} weights, but takes {count}: {variables} for its "
            "variables, and the rest for its states. Pass what get_weights gives."
        )
    # The states come first, as they are the likelier to refuse.
    arrays = iter(given[variables:])
    for state, each in names:
        state.load_own_variables({name: next(arrays) for name in each})
    return original(layer, given[:variables])


def _refuse_states(original: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The old format holds only variables, and asks no layer for more."""
    if any(hasattr(x, "_flatten_layers") and _states_in(x) for x in (*args, *kwargs.values())):
        raise ValueError(
            "An .h5 file of the old format cannot hold the model's state. Save a .keras file, a "
            "SavedModel or a checkpoint."
        )
    return original(*args, **kwargs)
