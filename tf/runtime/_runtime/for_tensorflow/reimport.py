"""Lets a module of an op's package run again, as under importlib.reload.

TensorFlow takes each gradient, batching rule and dispatcher only once, so the module would clash
with what it registered the first time.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import imports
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
        return imports.spec_with(
            functools.partial(_without_registrations, self), self, name, path, target
        )


@contextmanager
def _without_registrations(finder: _ReimportFinder, module: Any) -> Iterator[None]:
    """Takes the package's registrations out, and then puts back those that nothing has replaced."""

    def is_ours(name: str, entry: Any) -> bool:
        function = entry.get("type") if isinstance(entry, dict) else entry
        is_for_our_op = internals.OWNERS.get(name.partition(",")[0]) == finder.tfop_package
        return is_for_our_op or finder.holds(getattr(function, "__module__", None))

    internals.remove_dispatchers(module.__name__)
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
