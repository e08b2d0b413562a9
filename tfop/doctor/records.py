"""The build records of libraries that tfop built. The runtime's own code reads and judges them."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from tfop.doctor.report import Refusal
from tfop.doctor.target_script import TensorFlow
from tfop.project import runtime
from tfop.project.packages import record_beside

_MAX_RECORD_BYTES = 1 << 20


def record_of(library: Path) -> Path | None:
    paths = [record_beside(library)]
    if (in_tfops_layout := library.with_suffix(".json")).match("_*_ops.json"):
        paths.append(in_tfops_layout)
    return next(filter(Path.is_file, paths), None)


def recorded_ops(library: Path) -> list[str]:
    """A missing or damaged record gives none. `choose_build` says what is wrong with it."""
    with suppress(OSError, ImportError):
        if (record := record_of(library)) and record.stat().st_size <= _MAX_RECORD_BYTES:
            return list(runtime.module("records").read_record(library, owner="").ops)
    return []


def recorded_architectures(library: Path) -> list[str]:
    with suppress(OSError, ValueError, RecursionError, KeyError, TypeError):
        if (record := record_of(library)) and record.stat().st_size <= _MAX_RECORD_BYTES:
            return list(map(str, json.loads(record.read_bytes())["architectures"]))
    return []


def choose_build(package: str, libraries: list[Path], tensorflow: TensorFlow) -> Path:
    """Returns the build that the package would load, or raises the refusal that it would give."""
    records, versions = runtime.module("records"), runtime.module("versions")
    try:
        builds = [records.read_record(library, owner=package) for library in libraries]
    except ImportError as error:
        raise _refusal("bad_record", error) from None
    installed = versions.Installed(
        version=tensorflow.version,
        folder=Path(tensorflow.folder),
        compile_flags=tensorflow.compile_flags,
    )
    try:
        return Path(versions.choose(builds, installed).library)
    except ImportError as error:
        if "CXX11_ABI=0" in str(error) and "CXX11_ABI=1" in str(error):
            raise _refusal("string_abi", error) from None
        cause = "cxx_library" if "the C++ library" in str(error) else "tensorflow_version"
        raise _refusal(cause, error) from None


def _refusal(cause: str, error: ImportError) -> Refusal:
    message, _, fix = str(error).rpartition("\n")
    return Refusal(cause, message, fix)
