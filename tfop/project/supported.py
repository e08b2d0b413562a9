"""What the SDK's probe knows of TensorFlow. The versions stand in portable/tf/versions.h."""

from __future__ import annotations

import runpy

import tfop.project.sdk as sdk

_PROBE = runpy.run_path(str(sdk.HOME / "tf/private/probe.py"))

FRAMEWORK_LIBRARY: str = _PROBE["FRAMEWORK_LIBRARY"]
OP_KERNEL_TYPEINFO: str = _PROBE["OP_KERNEL_TYPEINFO"]
BUILT_FOR_SYMBOL: str = _PROBE["BUILT_FOR_SYMBOL"]

_MINORS: dict[str, int] = _PROBE["MINORS"]
PORTABLE = [f"2.{n}" for n in range(_MINORS["OLDEST_PORTABLE"], _MINORS["NEWEST"] + 1)]
NATIVE = [f"2.{n}" for n in range(_MINORS["OLDEST_NATIVE"], _MINORS["NEWEST"] + 1)]
