"""A state in PyTorch, where it is a module whose state_dict holds its tensors."""

from __future__ import annotations

import ctypes
import sys
import weakref
from collections.abc import Mapping
from typing import Any

import torch

from ..states import Kind
from .arguments import refusal
from .nodes import numbers_as_text


class Holder:
    def __init__(self, kind: Kind, settings: dict[str, Any]) -> None:
        self.kind, self.settings = kind, settings
        self.names = [each.name for each in kind.save.definition.outputs]
        for each in kind.save.definition.outputs:
            if each.dtype == "string":
                raise refusal(kind.name, f"its saved tensor {each.name} holds strings")
        create = kind.create.definition
        with torch.inference_mode(False):  # Autograd may have to keep the token.
            token = kind.create.run(*map(settings.get, create.parameters()), None)
        # An op takes this pair in the place of the object.
        self.argument = token, numbers_as_text(map(int, create.encoded(settings)))
        release = create.library.portable_torch_release_state
        weakref.finalize(token, release, *map(ctypes.c_int64, token.tolist())).atexit = False

    def save(self) -> dict[str, Any]:
        result = self.kind.save.run(self.argument, None)
        return dict(zip(self.names, result if len(self.names) > 1 else [result], strict=True))

    def restore(self, tensors: Mapping[str, Any]) -> None:
        with torch.no_grad():
            self.kind.restore.run(self.argument, *(tensors[name] for name in self.names), None)

    def arrays(self) -> dict[str, Any]:
        """NumPy has no bfloat16, so that comes as its bits."""
        return {
            name: (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy()
            for name, x in self.save().items()
        }

    @staticmethod
    def from_bits(array: Any) -> Any:
        return torch.tensor(array).view(torch.bfloat16)


class _Module:
    _tfop_state: Holder

    def __init__(self, kind: Kind, settings: dict[str, Any], name: str | None) -> None:
        base: Any = super()
        if any(each.__module__.startswith("keras.") for each in type(self).__mro__):
            base.__init__(name=name)
            self.built = True
        else:
            base.__init__()
            self.name = name
        holder = Holder(kind, settings)
        vars(self).update(_tfop_state=holder, _tfop_in_torch=holder.argument)

    def __setattr__(self, name: str, value: Any) -> None:
        holder = vars(self).get("_tfop_state")
        if holder and name in holder.names and torch.is_tensor(value):
            raise NotImplementedError(
                f"The {name} of a {holder.kind.name} cannot be set alone, as by functional_call. "
                "Use load_state_dict."
            )
        super().__setattr__(name, value)

    # PyTorch lets a subclass replace these two, to store more than its parameters.

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep)  # type: ignore[misc]
        destination.update({prefix + name: x for name, x in self._tfop_state.save().items()})

    def _load_from_state_dict(self, given: dict[str, Any], prefix: str, *rest: Any) -> None:
        keys = {prefix + name: name for name in self._tfop_state.names}
        others = {key: x for key, x in given.items() if key not in keys}
        super()._load_from_state_dict(others, prefix, *rest)  # type: ignore[misc]
        missing_keys: list[str] = rest[2]
        if lacking := [key for key in keys if key not in given]:
            missing_keys += lacking
        else:
            self._tfop_state.restore({name: given[key] for key, name in keys.items()})


def bases() -> tuple[type, ...]:
    layer = sys.modules["keras"].layers.Layer if "keras" in sys.modules else object
    return _Module, layer if issubclass(layer, torch.nn.Module) else torch.nn.Module
