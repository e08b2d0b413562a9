"""Gives a wheel the tag of the platform that its libraries are for."""

from __future__ import annotations

from pathlib import Path

from auditwheel.wheeltools import InWheel


def retag(wheel: Path, platform: str, folder: Path) -> None:
    """Writes a copy in `folder`."""
    start = wheel.name.rpartition("-")[0]
    python_and_abi = "-".join(start.split("-")[-2:])
    with InWheel(wheel, folder / f"{start}-{platform}.whl") as unpacked:
        (path,) = Path(unpacked).glob("*.dist-info/WHEEL")
        kept = [line for line in path.read_text().splitlines() if line and line[:4] != "Tag:"]
        path.write_bytes("\n".join([*kept, f"Tag: {python_and_abi}-{platform}", ""]).encode())
