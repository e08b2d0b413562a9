"""Finds the op libraries that a Python could import, and runs none of them."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from tfop.doctor import elf
from tfop.doctor.environments import is_tensorflow
from tfop.doctor.records import record_of, recorded_ops
from tfop.doctor.report import Refusal

# A release names the builds for other versions NAME.so.tf2.NN.
_LIBRARY = re.compile(r".*\.so(\.\d+|\.tf2\.[\w.-]*\d)?")
_MAX_FOLDERS = 50_000


@dataclass(frozen=True)
class InstalledLibrary:
    root: Path  # This folder is on Python's search path.
    path: Path

    @property
    def package(self) -> str:
        """Importing this package loads the library."""
        inside = self.path.relative_to(self.root)
        package, is_ours, _ = inside.as_posix().partition("/python/ops/")
        if is_ours and self.path.match("_*_ops.so"):
            return package.replace("/", ".")
        # For other layouts, the best guess is the outermost package that is not a namespace.
        folders = list(reversed(inside.parents))[1:] or [Path(inside.name.partition(".")[0])]
        regular = (each for each in folders if (self.root / each / "__init__.py").exists())
        return ".".join(next(regular, folders[0]).parts)

    @cached_property
    def ops(self) -> list[str]:
        return recorded_ops(self.path)

    @property
    def has_delegate(self) -> bool:
        name = self.path.name[1:].removesuffix("_ops.so")
        return self.root.joinpath(*self.package.split("."), f"{name}_lite.so").exists()

    @cached_property
    def links_tensorflow(self) -> bool:
        with suppress(OSError, Refusal):
            needed = elf.read(self.path, symbols=False).needed
            return any(name.startswith("libtensorflow_framework") for name in needed)
        return False

    def mentions(self, op: str) -> bool:
        """REGISTER_OP leaves the name among a library's strings."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            name = re.escape(op.encode(errors="replace"))
            return bool(re.search(name + rb"\0(?<![\w>]" + name + rb"\0)", data))


def _library_files(root: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in islice(os.walk(root, followlinks=True), _MAX_FOLDERS):
        if (real := os.path.realpath(parent)) in seen or is_tensorflow(Path(parent)):
            folders.clear()
            continue
        seen.add(real)
        # It enters what Python can import, and the folders of a release's builds, such as tf2.22.
        folders[:] = sorted(name for name in folders if re.fullmatch(r"\w+|tf2\..*", name))
        yield from (Path(parent, name) for name in sorted(names) if _LIBRARY.fullmatch(name))


@dataclass(frozen=True)
class Provider:
    package: str
    is_certain: bool  # It is not, if the library has no record and only mentions the op.

    def __str__(self) -> str:
        return self.package if self.is_certain else f"{self.package}, it seems"


class Installed:
    def __init__(self, roots: Iterable[Path]) -> None:
        self.roots = list(dict.fromkeys(filter(Path.is_dir, roots)))

    @cached_property
    def _all(self) -> list[InstalledLibrary]:
        return [InstalledLibrary(root, p) for root in self.roots for p in _library_files(root)]

    @cached_property
    def recorded(self) -> list[InstalledLibrary]:
        return [each for each in self._all if each.ops]

    @property
    def op_libraries(self) -> list[InstalledLibrary]:
        """These include the libraries that tfop did not build."""
        return [each for each in self._all if record_of(each.path) or each.links_tensorflow]

    def provider_of(self, op: str) -> Provider | None:
        for library in self.recorded:
            if op in library.ops:
                return Provider(library.package, is_certain=True)
        for library in self.op_libraries:
            with suppress(OSError, ValueError):
                if not library.ops and library.mentions(op):
                    return Provider(library.package, is_certain=False)
        return None

    def source_of(self, module: str) -> Path | None:
        """Returns the module's file or folder."""
        if not all(map(str.isidentifier, parts := module.split("."))):
            return None
        folders = (root.joinpath(*parts) for root in self.roots)
        paths = (path for folder in folders for path in (Path(f"{folder}.py"), folder))
        return next(filter(os.path.exists, paths), None)
