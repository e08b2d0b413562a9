"""Lets a module of an op's package run again, as under importlib.reload.

TensorFlow takes each gradient, batching rule and dispatcher only once, so the module would clash
with what it registered the first time.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import internals


def allow(package: str) -> None:
    if not any(getattr(finder, "tfop_package", None) == package for finder in sys.meta_path):
        sys.meta_path.insert(0, _ReimportFinder(package))


class _ReimportFinder:
    """Sees the package's modules that run a second time, and leaves every other import alone."""

    def __init__(self, package: str) -> None:
        self.tfop_package = package
        self._seen = set(filter(self.holds, sys.modules.copy()))

    def holds(self, module: object) -> bool:
        return f"{module}.".startswith(f"{self.tfop_package}.")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # No global may be used until after this: IPython empties this module while it reloads it.
        if not self.holds(name) or ".python.ops._runtime." in name:
            return None
        if name not in self._seen:
            self._seen.add(name)
            return None
        later: list[Any] = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        if (spec := next(filter(None, specs), None)) and spec.loader:
            spec.loader = _ReimportLoader(spec.loader, self)
        return spec


class _ReimportLoader:
    def __init__(self, loader: Any, finder: _ReimportFinder) -> None:
        self._loader, self._finder = loader, finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        internals.remove_dispatchers(module.__name__)
        with _without_registrations(self._finder):
            self._loader.exec_module(module)


@contextmanager
def _without_registrations(finder: _ReimportFinder) -> Iterator[None]:
    """Takes the package's registrations out, and then puts back those that nothing has replaced."""

    def is_ours(name: str, entry: Any) -> bool:
        function = entry.get("type") if isinstance(entry, dict) else entry
        is_for_our_op = internals.OWNERS.get(name.partition(",")[0]) == finder.tfop_package
        return is_for_our_op or finder.holds(getattr(function, "__module__", None))

    taken = [
        (table, name, table.pop(name))
        for table in internals.registries()
        for name, entry in list(table.items())
        if is_ours(name, entry)
    ]
    try:
        yield
    finally:
        for table, name, entry in taken:
            table.setdefault(name, entry)
