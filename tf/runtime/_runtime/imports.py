"""Runs code around the import of another module."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def spec_with(
    around: Callable[[Any], AbstractContextManager[None]], finder: Any, *request: Any
) -> Any:
    """Returns the spec that the finders after `finder` give. Its module runs inside `around`."""
    later: list[Any] = sys.meta_path[sys.meta_path.index(finder) + 1 :]
    specs = (each.find_spec(*request) for each in later if hasattr(each, "find_spec"))
    if (spec := next(filter(None, specs), None)) and spec.loader:
        spec.loader = _Loader(spec.loader, around)
    return spec


class _Loader:
    def __init__(self, loader: Any, around: Callable[[Any], AbstractContextManager[None]]) -> None:
        self._loader, self._around = loader, around

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        if module.__spec__.loader is self:  # Another package's may have gone first.
            module.__loader__ = module.__spec__.loader = self._loader
        with self._around(module):
            self._loader.exec_module(module)


def when_imported(name: str, action: Callable[[], object]) -> None:
    """Runs the action now if the module is imported, and otherwise as soon as it is."""
    if sys.modules.get(name):
        action()
        return
    _WAITING.actions.setdefault(name, []).append(action)
    if _WAITING not in sys.meta_path:
        sys.meta_path.insert(0, _WAITING)


class _Waiting:
    def __init__(self) -> None:
        self.actions: dict[str, list[Callable[[], object]]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # No global may be used until after this: IPython empties this module while it reloads it.
        if name not in self.actions:
            return None
        return spec_with(lambda _: self._then_act(name), self, name, path, target)

    @contextmanager
    def _then_act(self, name: str) -> Iterator[None]:
        yield
        for action in self.actions.pop(name, []):
            try:
                action()
            except Exception as error:  # The import is not at fault, and a call raises it again.
                warnings.warn(str(error), RuntimeWarning, stacklevel=1)


_WAITING = _Waiting()
