"""Unpacks the pinned packages, and writes what Bazel and make need to use each of them.

packages/NAME/   the package, as conda-forge has it
lib/             private copies of the shared libraries
NAME.link        the linker's options for NAME and all that it needs
NAME.portable    more of them, for an op that does not link TensorFlow
packages.json    the description
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

import rattler
from rattler.package_streaming import download_and_extract

from tfop.base.errors import UserError
from tfop.base.files import locked, replacing
from tfop.environments.cc_packages import DESCRIPTION, IN_TENSORFLOW, LOCK_FILE, own_sources
from tfop.environments.cc_packages.lock import CHANNEL, Pin
from tfop.environments.cc_packages.private_copies import SharedLibraries, SharedLibrary

# An op's own code gets these from its compiler. The packages' libraries may load them.
_RUNTIMES = re.compile(r"_.*|lib(gcc|stdcxx|gomp|gfortran\d*|cxx)(-ng)?|llvm-openmp")
# Memory passes between an op and its host, so no package replaces the op's allocator.
_ALLOCATOR = re.compile(
    r"(m|c|re|v|pv|aligned_)alloc|c?free|(posix_)?memalign|malloc_usable_size|_Z(n[wa]|d[la]).*"
)
# The wheel builder blanks the path. At one length, it leaves the same bytes in any folder.
_RUN_PATH_LENGTH = 512


async def _download(pins: list[Pin], folder: Path) -> None:
    client, base = rattler.Client.default_client(), rattler.Channel(CHANNEL).base_url
    for pin in pins:
        try:
            url, expected = f"{base.rstrip('/')}/{pin.file}", bytes.fromhex(pin.sha256)
            digest, _ = await download_and_extract(client, url, folder / pin.name, expected)
            if digest != expected:
                raise ValueError("its checksum differs")
        except Exception as error:  # rattler's errors share no base class.
            raise UserError(
                f"{pin.file}, which {LOCK_FILE} pins, cannot be installed: {error}\n"
                "Check that conda-forge can be reached, or pin the newest with `tfop lock`."
            ) from None


def _compile_flags(package: Path) -> list[str]:
    """Reads the flags of the package's pkg-config files. Paths start at the package."""
    flags = ["-Iinclude"]
    for path in sorted(package.glob("*/pkgconfig/*.pc")):
        text = path.read_text(errors="replace")
        variables = {"pcfiledir": str(path.parent.relative_to(package))}
        for name, value in re.findall(r"(?m)^(\w+) *= *(.*)", text):
            variables[name] = Template(value.strip()).safe_substitute(variables)
        for line in re.findall(r"(?m)^C[Ff]lags: *(.*)", text):
            line = Template(line).safe_substitute(variables)
            # It was built under a long placeholder, which only an installer replaces.
            flags += shlex.split(re.sub(r"-I/[^ ]*(placeh[^ /]*|anaconda3)/+", "-I", line))
    return flags


def _include_folders(name: str, folder: Path) -> list[str]:
    named = (flag[2:] for flag in _compile_flags(folder / "packages" / name) if flag[:2] == "-I")
    paths = (Path("packages", name, each) for each in named if each[:1] not in "/")
    return [str(path) for path in paths if ".." not in path.parts and (folder / path).is_dir()]


def _write_options(path: Path, options: Iterable[str]) -> None:
    quoted = ('"' + re.sub(r'(["\\])', r"\\\1", option) + '"\n' for option in options)
    path.write_text("".join(quoted), encoding="utf-8")


def _wraps(libraries: Iterable[SharedLibrary]) -> list[str]:
    symbols = set().union(*(library.exported for library in libraries))
    return [f"--wrap={name}" for name in sorted(symbols) if not _ALLOCATOR.fullmatch(name)]


class _Layout:
    def __init__(self, pins: list[Pin], folder: Path) -> None:
        self._pins, self._folder = {pin.name: pin for pin in pins}, folder
        self._mark = folder.name[:8]
        self._shared = SharedLibraries({name: folder / "packages" / name for name in self._pins})

    def _with_needs(self, name: str) -> list[str]:
        names = [name]
        for each in names:
            names += [need for need in self._pins[each].depends if need not in names]
        return [each for each in names if not _RUNTIMES.fullmatch(each)]

    def _archives(self, name: str) -> list[Path]:
        found = sorted(self._folder.glob(f"packages/{name}/lib/*.a"))
        return [path for path in found if path.is_file() and not self._shared.has_shared_form(path)]

    def _target(self, name: str) -> dict[str, list[str]]:
        names, lib = self._with_needs(name), self._folder / "lib"
        linked = [library for each in names for library in self._shared.of_package(each)]
        only_if_portable = () if name in IN_TENSORFLOW else IN_TENSORFLOW
        archives = [path for each in names for path in self._archives(each)]
        _write_options(
            self._folder / f"{name}.link",
            [
                *_wraps(each for each in linked if each.package not in only_if_portable),
                *(f"--exclude-libs={path.name}" for path in archives),
                *("--start-group", *map(str, archives), "--end-group", "--push-state"),
                *("--as-needed", *(str(lib / each.private_name(self._mark)) for each in linked)),
                *("--pop-state", "-rpath=" + str(lib).ljust(_RUN_PATH_LENGTH, "/")),
            ],
        )
        more = _wraps(each for each in linked if each.package in only_if_portable)
        _write_options(self._folder / f"{name}.portable", more)
        flags = (f for each in names for f in _compile_flags(self._folder / "packages" / each))
        includes = (path for each in names for path in _include_folders(each, self._folder))
        return {
            "includes": list(dict.fromkeys(includes)),
            "defines": list(dict.fromkeys(flag[2:] for flag in flags if flag[:2] == "-D")),
        }

    def _package(self, name: str, copied: list[SharedLibrary]) -> dict[str, object]:
        """Returns what the wheel builder needs to carry the package's licence."""
        own = [library for library in copied if library.package == name]
        has_code = self._archives(name) or _include_folders(name, self._folder)
        return {
            "version": self._pins[name].version,
            "libraries": [library.private_name(self._mark) for library in own],
            "is_compiled_in": bool(has_code and not own and not _RUNTIMES.fullmatch(name)),
        }

    def write(self) -> dict[str, Any]:
        usable = [name for name in self._pins if not _RUNTIMES.fullmatch(name)]
        copied = self._shared.with_needs([x for n in usable for x in self._shared.of_package(n)])
        (self._folder / "lib").mkdir()
        for library in copied:
            self._shared.copy(library, self._folder / "lib", self._mark)
        return {
            "folder": str(self._folder),
            "targets": {name: self._target(name) for name in usable},
            "packages": {name: self._package(name, copied) for name in self._pins},
        }


def install(pins: list[Pin], downloads: Path) -> dict[str, Any]:
    """Returns the description. The folder's name depends on all that goes into it."""
    recipe = [pin.sha256.encode() for pin in pins] + [path.read_bytes() for path in own_sources()]
    folder = downloads / hashlib.sha256(b"".join(recipe)).hexdigest()[:16]
    with locked(folder.with_suffix(".lock")):
        if (folder / DESCRIPTION).exists():
            description: dict[str, Any] = json.loads((folder / DESCRIPTION).read_text())
            if description["folder"] == str(folder):
                return description
        print(f"Installing {', '.join(f'{pin.name} {pin.version}' for pin in pins)}")
        shutil.rmtree(folder, ignore_errors=True)
        asyncio.run(_download(pins, folder / "packages"))
        description = _Layout(pins, folder).write()
        with replacing(folder / DESCRIPTION) as partial:
            partial.write_text(json.dumps(description, indent=2))
        return description
