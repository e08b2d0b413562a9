"""What a build hands to the wheel builder."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from tfop.project.toolkits import Identity

# The running TensorFlow provides these, so no wheel holds them.
TENSORFLOW_LIBRARIES = ("libtensorflow.so*", "libtensorflow_cc.so*", "libtensorflow_framework.so*")


def is_own_record(path: Path) -> bool:
    """Whether it is the record of a library in the author's own layout, or of a release's copy."""
    return path.match("*.so.json") or path.match("*.so.tf2.*.json")


def op_folder_of_record(path: Path) -> Path | None:
    """Returns None for another file. A release keeps each version's records one folder deeper."""
    if path.match("python/ops/_*_ops.json"):
        return path.parents[2]
    return path.parents[3] if path.match("python/ops/tf*/_*_ops.json") else None


def library_of(record: Path) -> Path:
    return record.with_suffix("" if is_own_record(record) else ".so")


def links_cc_packages(library: Path) -> bool:
    """The path of their folder is in each library that links one."""
    return b"/cc-packages/" in library.read_bytes()


@dataclass(frozen=True)
class Record:
    """The part of a library's build record that packing needs."""

    abi: str
    package: str  # It is custom_op's argument of that name.
    tensorflow: Identity | None  # A portable op serves any.

    @classmethod
    def read(cls, path: Path) -> Record:
        record = json.loads(path.read_bytes())
        tensorflow = Identity(**record["tensorflow"]) if record["abi"] == "native" else None
        return cls(record["abi"], record.get("package", ""), tensorflow)


@dataclass(frozen=True)
class Contents:
    files: dict[Path, Path]  # It maps a path in the project to the file that has its content.
    tensorflows: list[Identity]  # The libraries were built against these.
    dependencies: list[Path] = field(default_factory=list)  # auditwheel bundles these libraries.

    def records(self) -> list[Path]:
        return sorted(
            path
            for path in self.files
            if op_folder_of_record(path) or (is_own_record(path) and library_of(path) in self.files)
        )

    def record(self, path: Path) -> Record:
        return Record.read(self.files[path])

    def builds_of(self, abi: str) -> list[Path]:
        """The op libraries that have this ABI, and their records."""
        records = [p for p in self.records() if self.record(p).abi == abi]
        return [path for record in records for path in (library_of(record), record)]

    def abi(self) -> str:
        """The wheel is portable if it has portable ops, and nothing else links TensorFlow."""
        portable = self.builds_of("portable")
        others = [source for path, source in self.files.items() if path not in portable]
        libraries = [path for path in others + self.dependencies if ".so" in path.suffixes]
        marks = (b"libtensorflow", *(each.library.encode() for each in self.tensorflows))
        is_tied = any(mark in path.read_bytes() for path in libraries for mark in marks)
        return "portable" if portable and not is_tied else "native"
