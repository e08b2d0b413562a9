"""Finds the op libraries that a Python could import, and runs none of them."""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from tfop.base.process import run
from tfop.doctor.files import holds_tensorflow_itself
from tfop.doctor.report import Refusal
from tfop.project.packages import record_beside

# A release names the builds for other versions NAME.so.tf2.NN.
_LIBRARY = re.compile(r".*\.so(\.\d+|\.tf2\.[\w.-]*\d)?")
_MAX_FOLDERS = 50_000
_MAX_RECORD_BYTES = 1 << 20


def record_of(library: Path) -> Path | None:
    beside = library.with_suffix(".json")
    paths = [record_beside(library), *[beside] * beside.match("_*_ops.json")]
    return next(filter(Path.is_file, paths), None)


def recorded_ops(library: Path) -> list[str]:
    """Empty if the record is missing or damaged. The loader says what is wrong with it."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        if (record := record_of(library)) and record.stat().st_size <= _MAX_RECORD_BYTES:
            ops = json.loads(record.read_bytes())["ops"]
            return [op for op in ops if isinstance(op, str)] if isinstance(ops, list) else []
    return []


@dataclass(frozen=True)
class InstalledLibrary:
    root: Path  # The folder on Python's search path.
    path: Path

    @property
    def package(self) -> str:
        """What to import, for the library to be loaded."""
        inside = self.path.relative_to(self.root)
        package, is_ours, _ = inside.as_posix().partition("/python/ops/")
        if is_ours and self.path.match("_*_ops.so"):
            return package.replace("/", ".")
        # Else the outermost package that is not a namespace.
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
        from tfop.doctor import elf  # A TFLite model is examined without pyelftools.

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
        if (real := os.path.realpath(parent)) in seen or holds_tensorflow_itself(Path(parent)):
            folders.clear()
            continue
        seen.add(real)
        # Only what Python can import, and the folders of a release's builds, such as tf2.22.
        folders[:] = sorted(name for name in folders if re.fullmatch(r"\w+|tf2\..*", name))
        yield from (Path(parent, name) for name in sorted(names) if _LIBRARY.fullmatch(name))


@dataclass(frozen=True)
class Provider:
    package: str
    is_certain: bool  # Else its library has no record, and only mentions the op.

    def __str__(self) -> str:
        return self.package + ", it seems" * (not self.is_certain)


class Installed:
    def __init__(self, roots: Iterable[Path]) -> None:
        self.roots = list(dict.fromkeys(filter(Path.is_dir, roots)))

    @classmethod
    def for_python(cls, python: str, *more: Path) -> Installed:
        ask = [python, "-c", "import json, sys; print('\\n' + json.dumps(sys.path[1:]))"]
        lines = run(ask, f"{python} does not run. Pass --python.", quiet=True).splitlines()
        with suppress(IndexError, TypeError, ValueError):
            return cls([*map(Path, json.loads(lines[-1])), *more])
        raise Refusal("toolchain", f"{python} is not a Python.", "Pass --python ENV/bin/python.")

    @cached_property
    def _all(self) -> list[InstalledLibrary]:
        return [InstalledLibrary(root, p) for root in self.roots for p in _library_files(root)]

    @property
    def recorded(self) -> list[InstalledLibrary]:
        return [each for each in self._all if each.ops]

    @property
    def op_libraries(self) -> list[InstalledLibrary]:
        """Also those that tfop did not build."""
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
        """Its file or its folder."""
        if not all(map(str.isidentifier, parts := module.split("."))):
            return None
        folders = (root.joinpath(*parts) for root in self.roots)
        paths = (path for folder in folders for path in (Path(f"{folder}.py"), folder))
        return next(filter(os.path.exists, paths), None)
