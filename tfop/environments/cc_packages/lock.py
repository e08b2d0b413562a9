"""Chooses the exact files of conda-forge that a project uses, and keeps them in its lock file."""

from __future__ import annotations

import asyncio
import json
import platform
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError

from tfop.base.errors import UserError
from tfop.base.files import replacing
from tfop.environments.conda import platform_of

CHANNEL = "conda-forge"
_FORMAT = 1
_NAME = r"[a-z0-9_][a-z0-9_.+-]*"
# The oldest system that a release must run on, whatever this machine has.
_SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    build: str
    file: str  # Its path in the channel.
    sha256: str
    depends: list[str]

    def __post_init__(self) -> None:
        forms = {_NAME: self.name, r"[\w-]+/\w[\w.+!-]*": self.file, r"[0-9a-f]{64}": self.sha256}
        if not all(re.fullmatch(form, value) for form, value in forms.items()):
            raise ValueError(f"the entry of {self.name} is not valid")


def _spec(text: str) -> rattler.MatchSpec:
    with suppress(InvalidMatchSpecError):
        if re.fullmatch(rf"{_NAME}([ <>=!~][\w .,*|<>=!~+]*)?", text):
            return rattler.MatchSpec(text)
    raise UserError(
        f"In pyproject.toml, cc-packages has {text!r}. Write a package's name on conda-forge, "
        'with a version if you like, as in "zstd" or "zstd>=1.5".'
    )


def _solve(requested: list[str], subdir: str, kept: list[Pin]) -> list[Pin]:
    platforms: Any = [subdir, "noarch"]
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _SYSTEM.items()
    ]
    solving = rattler.solve(
        [CHANNEL],
        list(map(_spec, requested)),
        platforms=platforms,
        virtual_packages=system,
        constraints=[f"{pin.name} =={pin.version} {pin.build}" for pin in kept],
    )
    records = {record.name.normalized: record for record in asyncio.run(solving)}
    return [
        Pin(
            *(name, str(record.version), str(record.build), f"{record.subdir}/{record.file_name}"),
            (record.sha256 or b"").hex(),
            sorted(records.keys() & {re.split("[^\\w.+-]", each)[0] for each in record.depends}),
        )
        for name, record in sorted(records.items())
    ]


def _choose(requested: list[str], subdir: str, earlier: list[Pin]) -> list[Pin]:
    """Keeps the earlier choices, if they still serve."""
    try:
        with suppress(SolverError):
            if earlier:
                return _solve(requested, subdir, earlier)
        return _solve(requested, subdir, [])
    except SolverError as error:
        raise UserError(
            f"conda-forge has no packages that meet cc-packages on manylinux_2_28. Mend the names "
            f"or the versions in pyproject.toml.\n{error}"
        ) from None
    except UserError:
        raise
    except Exception as error:  # rattler's errors share no base class.
        raise UserError(f"cc-packages needs conda-forge, which cannot be read: {error}") from None


def _read(path: Path) -> tuple[list[str], dict[str, list[Pin]]]:
    if not path.exists():
        return [], {}
    try:
        lock = json.loads(path.read_bytes())
        if lock["format"] != _FORMAT:
            raise UserError(f"{path.name} comes from a newer tfop. Run `tfop upgrade` with that.")
        pins = {name: [Pin(**pin) for pin in each] for name, each in lock["platforms"].items()}
        for each in pins.values():
            if lacking := {name for pin in each for name in pin.depends} - {p.name for p in each}:
                raise ValueError(f"it lacks {min(lacking)}")
        return lock["requested"], pins
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"{path.name} is damaged ({error}). Restore it from version control, or remove it "
            "and run `tfop lock`."
        ) from None


def pins(path: Path, requested: list[str], *, newest: bool) -> list[Pin]:
    """Returns the pins for this platform. The file changes only if it does not cover them."""
    subdir = platform_of(platform.machine())
    requested = sorted({each.strip().lower() for each in requested})
    locked, platforms = _read(path)
    if newest or locked != requested or subdir not in platforms:
        before = path.read_bytes() if path.exists() else b""
        for each in {subdir, *platforms} if newest or locked != requested else {subdir}:
            platforms[each] = _choose(requested, each, [] if newest else platforms.get(each, []))
        listed = {name: list(map(asdict, platforms[name])) for name in sorted(platforms)}
        text = json.dumps(
            {"format": _FORMAT, "requested": requested, "platforms": listed}, indent=2
        )
        if f"{text}\n".encode() != before:
            with replacing(path) as partial:
                partial.write_text(f"{text}\n")
            print(f"Wrote {path.name}. Commit it, so that every build uses the same libraries.")
    return platforms[subdir]
