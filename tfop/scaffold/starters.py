"""The starters: the few files that make a folder a project, and are the same in every one."""

from __future__ import annotations

import hashlib
from pathlib import Path

from tfop.base.changes import Changes
from tfop.project import LAUNCHER, pin, sdk
from tfop.scaffold.rendering import render

# These are lists of patterns, which gain the lines that they lack.
LISTS = (".bazelignore", ".gitattributes", ".gitignore")
_FROM_THE_SDK = (".bazelversion", "build_pip_pkg.sh", "configure.sh", LAUNCHER.as_posix())
_DIGESTS = Path(__file__).with_name("starter_digests.txt")


def files() -> dict[str, bytes]:
    copied = {name: (sdk.HOME / name).read_bytes() for name in _FROM_THE_SDK}
    return render("starters", name="") | copied


def released_forms(name: str) -> list[tuple[int, str]]:
    """The size and the digest of each form that a starter has had, the longest first."""
    rows = map(str.split, _DIGESTS.read_text().splitlines()[1:])
    return sorted(((int(size), digest) for digest, size, of in rows if of == name), reverse=True)


def appended_to(name: str, content: bytes) -> bytes | None:
    """Returns what the author added at a starter's end, or None for any other edit."""
    content = content.replace(b"\r\n", b"\n")
    for size, digest in released_forms(name):
        if hashlib.sha256(content[:size]).hexdigest().startswith(digest):
            return content[size:]
    return None


def add_lines(changes: Changes, path: str, lines: list[str]) -> None:
    present = (changes.read(path) or b"").decode("utf-8-sig", "replace").splitlines()
    if missing := [line for line in lines if line not in map(str.strip, present)]:
        changes.append(path, "".join(f"{line}\n" for line in missing))


def describe_pin(tool: str) -> str:
    text = f"The project pins {tool}"
    if pin.local_path(tool):
        text += (
            "\nwarning: that path exists only on this machine. Before others clone the project, "
            "run `tfop upgrade --tool git+URL@COMMIT#subdirectory=tool` with tfop's repository."
        )
    return text
