"""What a library needs from others, as the system's own loader sees it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def _output_of(*command: str, cwd: Path | None = None, **variables: str) -> str:
    if not shutil.which(command[0]):
        sys.exit(f"error: checking a library needs {command[0]}. Put it on PATH.")
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C", "LD_PRELOAD": "", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="surrogateescape",
    ).stdout


def readable(symbols: list[str]) -> list[str]:
    return _output_of("c++filt", *symbols).splitlines() if shutil.which("c++filt") else symbols


def searching(stub: Path, library: Path) -> dict[str, str]:
    """The variable that has the loader find the stub first, when it runs in the library's folder.

    The path is relative, as a colon in the project's path would split the list.
    """
    folder = os.path.relpath(stub.parent.resolve(), library.parent.resolve())
    return {"LD_LIBRARY_PATH": ":".join(filter(None, [folder, os.environ.get("LD_LIBRARY_PATH")]))}


class Linkage:
    """With a `stub` for TensorFlow's library, it also finds the symbols that nothing defines."""

    def __init__(self, library: Path, stub: Path | None = None) -> None:
        path = str(library.absolute())
        if stub:
            variables = searching(stub, library)
            self.report = _output_of("ldd", "-r", path, cwd=library.parent, **variables)
        else:
            self.report = _output_of("ldd", path)
        self.libraries = dict(re.findall(r"(?m)^\t(\S+) => (.*?)(?: \(0x\w+\))?$", self.report))
        self.undefined = sorted(set(re.findall(r"undefined symbol: ([^\s,]+)", self.report)))
