"""The compiler, and what every build without Bazel gives it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import run, words_of
from tfop.environments import zig

_Result = TypeVar("_Result")

# What Bazel's toolchain adds under `-c opt`.
COMPILE = [
    *("-U_FORTIFY_SOURCE", "-fstack-protector", "-Wall", "-Wunused-but-set-parameter"),
    *("-Wno-free-nonheap-object", "-fno-omit-frame-pointer", "-g0", "-O2", "-D_FORTIFY_SOURCE=1"),
    *("-DNDEBUG", "-ffunction-sections", "-fdata-sections", "-fPIC"),
]
_LINK = ["-shared", "-Wl,--gc-sections", "-Wl,-z,relro,-z,now"]
# Plain messages, and none of the sanitizer that this process may run with.
VARIABLES = {"LC_ALL": "C", "LD_PRELOAD": ""}


def cxx_command() -> list[str]:
    if not system.IS_LINUX:
        return zig.command_here()
    command = words_of("CXX", "c++")
    if not shutil.which(command[0]):
        raise UserError(f"There is no C++ compiler {command[0]}. Install g++, or set CXX.")
    return command


@cache
def _fast_linker(*cxx: str) -> list[str]:
    """GNU ld takes several times as long as the others to read TensorFlow's library."""
    for linker in ("-fuse-ld=lld", "-fuse-ld=gold"):
        with suppress(UserError):
            run([*cxx, linker, "-Wl,--version"], "", env=VARIABLES, quiet=True)
            return [linker]
    return []


@cache
def is_gcc(*cxx: str) -> bool:
    return "Free Software Foundation" in run([*cxx, "--version"], "", env=VARIABLES, quiet=True)


def link_command(cxx: list[str], soname: str) -> list[str]:
    if not system.IS_LINUX:
        return [*cxx, "-shared"]
    # With no soname, gold writes the output's path into the library.
    return [*cxx, *_fast_linker(*cxx), *_LINK, f"-Wl,-soname,{soname}"]


def stub_flags(stub: Path) -> list[str]:
    return ["-Wl,--push-state,--no-as-needed", str(stub), "-Wl,--pop-state"]


def dependencies(root: Path, depfile: Path) -> list[Path]:
    """Reads the makefile rule that a compiler writes."""
    rule = (
        os.fsdecode(depfile.read_bytes())
        .replace("\r\n", "\n")
        .replace("\\\n", " ")
        .partition(": ")[2]
    )
    words = re.findall(r"(?:\\.|\S)+", rule)
    return [root / re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def in_parallel(jobs: Iterable[Callable[[], _Result]]) -> list[_Result]:
    pool = ThreadPoolExecutor(system.usable_cores())
    try:
        return [future.result() for future in [pool.submit(job) for job in jobs]]
    finally:
        pool.shutdown(cancel_futures=True)
