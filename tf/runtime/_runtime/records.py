"""Reads the build record that lies beside a library for TensorFlow."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from .libraries import REINSTALL

_FORMAT = 1


class NativeBuild(NamedTuple):
    owner: str  # Messages use this name, which is mostly that of a package.
    library: Path
    ops: list[str]
    version: str
    distribution: str
    builder: str
    compiler: str
    abi_flags: list[str]
    cxx_library: str


class PortableBuild(NamedTuple):
    owner: str
    library: Path
    ops: list[str]
    oldest: str


Build = NativeBuild | PortableBuild


def read_record(library: Path, owner: str, record: Path | None = None) -> Build:
    """By default, the record is NAME.so.json if that exists, and NAME.json otherwise."""
    if record is None:
        beside = Path(f"{library}.json")
        record = beside if beside.exists() else library.with_suffix(".json")
    try:
        return _build_of(json.loads(record.read_bytes()), library, owner)
    except (OSError, ValueError, RecursionError) as error:
        raise ImportError(
            f"{owner} cannot read its build record, {record} ({error}).\n{REINSTALL}"
        ) from None


def record_of_another(build: Build, difference: str) -> ImportError:
    return ImportError(
        f"{build.owner} has the build record of another library: {build.library} {difference}.\n"
        f"{REINSTALL}"
    )


def _build_of(record: object, library: Path, owner: str) -> Build:
    def field(holder: object, key: str, wanted: str, is_valid: Callable[[Any], object]) -> Any:
        if not isinstance(holder, dict) or key not in holder:
            raise ValueError(f'it has no "{key}"')
        if not is_valid(value := holder[key]):
            raise ValueError(f'"{key}" must be {wanted}, but is {json.dumps(value)[:80]}')
        return value

    def matching(pattern: str) -> Callable[[Any], object]:
        return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.ASCII)

    def all_matching(pattern: str) -> Callable[[Any], object]:
        return lambda value: isinstance(value, list) and all(map(matching(pattern), value))

    field(record, "format", str(_FORMAT), lambda value: repr(value) == str(_FORMAT))
    abi = field(record, "abi", '"native" or "portable"', matching("native|portable"))
    ops = field(record, "ops", "a list of op names", all_matching(r"[\w>]+"))
    needs = field(record, "tensorflow", "an object", lambda value: isinstance(value, dict))
    version = 'a version in quotes, such as "2.16"', matching(r"\d{1,9}\.\d{1,9}(\.\d[-+.\w]*)?")
    if abi == "portable":
        return PortableBuild(owner, library, ops, field(needs, "oldest", *version))
    needs = {"cxx_library": "libstdc++", **needs}  # The first records lack this field.
    texts = ("distribution", "builder", "compiler", "cxx_library")
    return NativeBuild(
        owner,
        library,
        ops,
        version=field(needs, "version", *version),
        abi_flags=field(needs, "abi_flags", "a list of flags", all_matching(".+")),
        **{key: field(needs, key, "a string", matching("(?s).*")) for key in texts},
    )
