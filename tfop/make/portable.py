"""What a portable op is built with, as portable/BUILD and tf/private/portable_op.bzl have it."""

from __future__ import annotations

import ast
from pathlib import Path

from tfop.make.ops import Op
from tfop.paths import ROOT

STUB = Path("portable/stub/libtensorflow_framework.so.2")
EXPORTS = Path("portable/tf/exports.lds")
CHECK_SYMBOLS = Path("portable/tf/check_symbols.py")
SYMBOLS = Path("portable/tf/symbols.txt")


def runtime() -> Op:
    """The sources that every portable op links, in the form of an op."""
    found = [*ROOT.glob("portable/private/*.cc"), *ROOT.glob("portable/tf/*.cc")]
    sources = sorted(path.relative_to(ROOT) for path in found)
    return Op("runtime", Path("portable"), sources, [], [], [], [], [], [], [], "portable")


def compile_flags() -> list[str]:
    statements = ast.parse((ROOT / "portable/flags.bzl").read_text()).body
    (copts,) = (each.value for each in statements if isinstance(each, ast.Assign))
    return ["-isystem", "portable/guard", *ast.literal_eval(copts)]


def link_flags(stub: Path) -> list[str]:
    return [
        *("-Wl,--push-state,--no-as-needed", str(stub), "-Wl,--pop-state"),
        *(f"-Wl,--version-script={EXPORTS}", "-ldl"),
    ]
