"""Has the portable ops in this process split even their shortest loops."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from tfop.testing.registrations import op_libraries


class FineSplit:
    def __init__(self) -> None:
        libraries = (ctypes.CDLL(path) for path in op_libraries())
        found = (getattr(library, "portable_set_fine_split", None) for library in libraries)
        self._switches = [switch for switch in found if switch]

    @property
    def settings(self) -> tuple[bool, ...]:
        """Only these can make a difference."""
        return (False, True) if self._switches else (False,)

    @contextmanager
    def set_to(self, on: bool) -> Iterator[None]:
        earlier = [switch(on) for switch in self._switches]
        try:
            yield
        finally:
            for switch, setting in zip(self._switches, earlier, strict=True):
                switch(setting)
