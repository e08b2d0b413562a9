"""Hands each segmentation fault to a Python function, which may mend its cause."""

from __future__ import annotations

import ctypes
import platform
import signal
from collections.abc import Callable

from tfop.testing.guards import Unavailable

# The structures below are Linux's on these.
_MACHINES = ("x86_64", "aarch64")
_SA_SIGINFO = 4


class _Information(ctypes.Structure):
    _fields_ = [("numbers", ctypes.c_int * 3), ("address", ctypes.c_size_t)]


_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(_Information), ctypes.c_void_p)


class _Action(ctypes.Structure):
    _fields_ = [
        ("handler", _Handler),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    ]


_installed: list[_Action] = []  # This keeps the handlers alive.


def handle_with(mend: Callable[[int], bool]) -> None:
    """If mend(address) is true, the access is tried again. If not, the process crashes as usual."""
    if platform.system() != "Linux" or platform.machine() not in _MACHINES:
        raise Unavailable(f"they need Linux on {' or '.join(_MACHINES)}")
    sigaction = ctypes.CDLL(None).sigaction
    earlier = _Action()

    def handle(number: int, information: ctypes._Pointer[_Information], _: int) -> None:
        mended = False
        try:
            mended = mend(information.contents.address)
        finally:
            if not mended:
                sigaction(number, ctypes.byref(earlier), None)

    action = _Action(handler=_Handler(handle), flags=_SA_SIGINFO)
    _installed.append(action)
    if sigaction(signal.SIGSEGV, ctypes.byref(action), ctypes.byref(earlier)):
        raise Unavailable("this process may not handle its own faults")
