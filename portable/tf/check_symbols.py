"""Copies a portable library, unless it needs more of TensorFlow than every version has.

    check_symbols.py LIBRARY STUB ALLOWED OUTPUT

The system's own loader resolves the library against the empty STUB. What stays undefined is
what the library needs from TensorFlow. This runs in the user's environment, so it uses only the
standard library.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def output_of(*command: str, **variables: str) -> str:
    return subprocess.run(
        command,
        env={**os.environ, "LC_ALL": "C", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ).stdout


def readable(symbols: list[str]) -> list[str]:
    return output_of("c++filt", *symbols).splitlines() if shutil.which("c++filt") else symbols


def check(library: Path, stub: Path, allowed: set[str], name: str) -> None:
    if not shutil.which("ldd"):
        sys.exit(f"error: checking {name} needs ldd, which comes with glibc. Put it on PATH.")
    folders = filter(None, [str(stub.parent.absolute()), os.environ.get("LD_LIBRARY_PATH")])
    report = output_of("ldd", "-r", str(library.absolute()), LD_LIBRARY_PATH=":".join(folders))
    needed = set(re.findall(r"undefined symbol: ([^\s,]+)", report))
    if unlisted := sorted(needed - allowed):
        sys.exit(
            f"error: {name} needs what a portable op cannot have:\n"
            + "".join(f"  {symbol}\n" for symbol in readable(unlisted))
            + "If it is your own, add its source to srcs, or its library to deps. If it is "
            'TensorFlow\'s, do without it, or set abi = "native" in custom_op. A portable op may '
            "use only what portable/tf/symbols.txt lists."
        )
    linked = dict(re.findall(r"(libtensorflow\S*) => (.*?)(?: \(0x\w+\))?$", report, re.M))
    if linked != {stub.name: str(stub.absolute())} or "no version information" in report:
        sys.exit(
            f"error: {name} links TensorFlow's own library, which would tie it to one version. "
            f'Remove that from deps and linkopts, or set abi = "native" in custom_op.\n{report}'
        )


def main(library: str, stub: str, allowed: str, output: str) -> None:
    lines = Path(allowed).read_text().splitlines()
    symbols = {line for line in lines if not line.startswith("#")}
    check(Path(library), Path(stub), symbols, Path(output).name)
    shutil.copy(library, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
