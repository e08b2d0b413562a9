"""Finds the C++ compiler, and asks it about its linker and its other programs."""

from __future__ import annotations

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import run, words_of
from tfop.build.cache import Cache
from tfop.build.inputs import Inputs, digest, digest_of_file
from tfop.environments import zig

# The compiler gets plain messages, and none of the sanitizer that this process may run with.
VARIABLES = {"LC_ALL": "C", "LD_PRELOAD": ""}
# GNU ld takes several times as long as these to read TensorFlow's library.
_FAST_LINKERS = ("lld", "gold")
_FINDS_PROGRAMS_BY = ("GCC_EXEC_PREFIX", "COMPILER_PATH")


def cxx_command() -> list[str]:
    if not system.IS_LINUX:
        return zig.command_here()
    command = words_of("CXX", "c++")
    if not shutil.which(command[0]):
        raise UserError(f"There is no C++ compiler {command[0]}. Install g++, or set CXX.")
    return command


def encodable(text: str) -> str:
    """Returns what a path or an argument can hold. In an ASCII locale, other text becomes UTF-8."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


@dataclass(frozen=True)
class Toolchain:
    cxx: list[str]
    identity: str  # It is a digest of the programs.
    is_gcc: bool
    ar: list[str]
    linker: list[str]  # These flags choose it.
    linker_lists_inputs: bool
    library_folders: list[str]

    @classmethod
    def of(cls, cxx: list[str], cache: Cache) -> Toolchain:
        def examine(folder: Path) -> Inputs:
            toolchain, programs = _examine(cxx) if system.IS_LINUX else _of_zig(cxx)
            (folder / "toolchain.json").write_text(json.dumps(vars(toolchain)))
            return Inputs(programs)

        found = _programs([*cxx, "as", "ld", *(f"ld.{name}" for name in _FAST_LINKERS)])
        recipe = [digest_of_file(__file__), cxx, found, *map(os.environ.get, _FINDS_PROGRAMS_BY)]
        return cls(**json.loads((cache.folder(recipe, examine) / "toolchain.json").read_bytes()))


def _programs(names: list[str]) -> list[str]:
    return [os.path.abspath(path) for path in map(shutil.which, names) if path]


def _of_zig(cxx: list[str]) -> tuple[Toolchain, list[str]]:
    """zig is one program, whose path has its version."""
    toolchain = Toolchain(
        cxx,
        identity=cxx[0],
        is_gcc=False,
        ar=[cxx[0], "ar"],
        linker=[],
        linker_lists_inputs=False,
        library_folders=[],
    )
    return toolchain, []


def _examine(cxx: list[str]) -> tuple[Toolchain, list[str]]:
    """Also returns the programs that the answer depends on."""

    def ask(*question: str) -> str:
        variables = VARIABLES | {"LIBRARY_PATH": ""}
        return encodable(run([*cxx, *question], "", env=variables, quiet=True).strip())

    version = ask("--version")
    is_gcc = "Free Software Foundation" in version
    linker, linker_program, linker_help = [], "ld", ""
    for name in (*_FAST_LINKERS, None):
        with suppress(UserError):
            flags = [f"-fuse-ld={name}"] if name else []
            linker_help = ask(*flags, "-Wl,--help")
            linker, linker_program = flags, f"ld.{name}" if name else "ld"
            break
    parts = ["cc1plus", "as", linker_program] if is_gcc else ["clang", linker_program]
    programs = _programs([*cxx, *(ask(f"-print-prog-name={name}") for name in parts)])
    searched = ":".join(re.findall("(?m)^libraries: =?(.*)", ask("-print-search-dirs"))).split(":")
    # gcc reads an empty LIBRARY_PATH as the working folder.
    folders = [os.path.realpath(each) for each in searched if os.path.isabs(each)]
    toolchain = Toolchain(
        cxx,
        identity=digest(ascii([version, *map(digest_of_file, programs)]).encode()),
        is_gcc=is_gcc,
        ar=[ask("-print-prog-name=ar")],  # A compiler may have one where the system has none.
        linker=linker,
        linker_lists_inputs="--dependency-file" in linker_help,
        library_folders=list(dict.fromkeys([*folders, "/usr/local/lib"])),
    )
    return toolchain, programs
