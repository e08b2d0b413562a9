"""zig's C++ compiler, from the package ziglang. It builds for Windows and macOS, on any system."""

from __future__ import annotations

import platform
import shutil
from importlib import metadata
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.files import locked, user_cache
from tfop.environments.tools import ZIG

# The keys are Bazel's configs. zig links Windows's own C runtime, whose heap TensorFlow uses.
TARGETS = {"windows_x86_64": "x86_64-windows-gnu", "macos_arm64": "aarch64-macos.12.0"}
_HERE = {
    "Windows": {"AMD64": ("zig.exe", "windows_x86_64")},
    "macOS": {"arm64": ("zig", "macos_arm64")},
}
# With -s it writes no debug information, in which the build's paths would stand.
FLAGS = ["-s", "-fno-sanitize=undefined", "-Wno-nullability-completeness"]


def _lasting_copy() -> Path:
    """zig builds its libraries again whenever it moves, and pip's builds move it each time."""
    try:
        package = metadata.distribution("ziglang")
    except metadata.PackageNotFoundError:
        raise UserError(f'There is no C++ compiler. Run `pip install "{ZIG}"`.') from None
    folder = user_cache("zig") / package.version
    with locked(folder.with_name("lock")):
        if not folder.exists():
            unfinished = folder.with_name("unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            shutil.copytree(str(package.locate_file("ziglang")), unfinished)
            unfinished.rename(folder)
    return folder


def command_here() -> list[str]:
    """The compiler for this machine, from this Python's package."""
    if (machine := platform.machine()) not in _HERE[system.NAME]:
        raise UserError(f"tfop does not build for {system.NAME} on {machine}. Use a container.")
    name, kind = _HERE[system.NAME][machine]
    return [str(_lasting_copy() / name), "c++", "-target", TARGETS[kind], *FLAGS]
