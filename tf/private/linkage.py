"""What a library needs from others, as the system's own loader sees it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def _output_of(*command: str, **variables: str) -> str:
    if not shutil.which(command[0]):
        sys.exit(f"error: checking a library needs {command[0]}. Put it on PATH.")
    return subprocess.run(
        command,
        env={**os.environ, "LC_ALL": "C", "LD_PRELOAD": "", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="surrogateescape",
    ).stdout


def readable(symbols: list[str]) -> list[str]:
    return _output_of("c++filt", *symbols).splitlines() if shutil.which("c++filt") else symbols


def searching(folder: Path) -> dict[str, str]:
    """The variable that has the loader look in `folder` first."""
    folders = filter(None, [str(folder.absolute()), os.environ.get("LD_LIBRARY_PATH")])
    return {"LD_LIBRARY_PATH": ":".join(folders)}


class Linkage:
    """With a `stub` for TensorFlow's library, it also finds the symbols that nothing defines."""

    def __init__(self, library: Path, stub: Path | None = None) -> None:
        path = str(library.absolute())
        self.report = (
            _output_of("ldd", "-r", path, **searching(stub.parent))
            if stub
            else _output_of("ldd", path)
        )
        self.libraries = dict(re.findall(r"(?m)^\t(\S+) => (.*?)(?: \(0x\w+\))?$", self.report))
        self.undefined = sorted(set(re.findall(r"undefined symbol: ([^\s,]+)", self.report)))
