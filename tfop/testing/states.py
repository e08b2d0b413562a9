"""The states among a sample's arguments."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import tensorflow as tf


def is_state(value: object) -> bool:
    return hasattr(type(value), "_tfop_framework")


class GivenState:
    """Keeps what a sample's state held, so that each call can start from that."""

    def __init__(self, state: Any) -> None:
        self.state, self._arrays = state, state._tfop_state.arrays()

    def for_one_call(self) -> Any:
        """Unlike a copy, this can be made inside a graph, and is then new in each run."""
        contents = self.state._tfop_state.empty_like()
        contents.restore(self._arrays)
        stand_in = object.__new__(type(self.state))
        vars(stand_in).update(vars(self.state), _tfop_state=contents)
        return stand_in

    def for_a_reference(self) -> SimpleNamespace:
        return SimpleNamespace(**{name: array.copy() for name, array in self._arrays.items()})


def saved_tensors(states: list[Any]) -> list[tf.Tensor]:
    return [x for state in states for x in state._tfop_state.save().values()]
