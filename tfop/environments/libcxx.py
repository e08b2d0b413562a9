"""The compiler for a TensorFlow that is built with libc++: the author's CXX, or conda-forge's.

Either is wrapped in a script that has the flags, so Bazel, make and nvcc run the same thing.
"""

from __future__ import annotations

import hashlib
import platform
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run, succeeds, words_of
from tfop.environments import compilers
from tfop.project import Project

_ARCHIVES = ("libc++.a", "libc++abi.a")
# The archives come last. So a native op takes from TensorFlow what that exports, which they must
# share, and only the rest from here. No path is written out, so that checkouts share a cache.
# TensorFlow needs a newer glibc than the sysroot's, which only matters once a program runs.
_SCRIPT = """\
#!/bin/sh
# {version}
here="$(dirname "$(readlink -f "$0")")"
exec "$(readlink "$here/compiler")" {arguments} --driver-mode=gcc \\
  --start-no-unused-arguments -stdlib=libc++ -isystem "$here/include" {linker} \\
  --end-no-unused-arguments "$@" \\
  --start-no-unused-arguments -Xlinker "$here/libc++.a" -Xlinker "$here/libc++abi.a" \\
  -Wl,--exclude-libs,libc++.a:libc++abi.a -Wl,--as-needed -lm -ldl -lrt -Wl,--no-as-needed \\
  -pthread -fsanitize-link-c++-runtime -Wl,--allow-shlib-undefined --end-no-unused-arguments
"""
_TRIAL = """\
#include <string>
static_assert(FOR_CUDA ? _LIBCPP_VERSION / 10000 == 17 : _LIBCPP_VERSION >= 160000);
int number(const std::string& text) { return std::stoi(text); }
"""


def _ask(command: list[str], question: str) -> str:
    return run([*command, question], "", quiet=True).partition("\n")[0]


def _archive(command: list[str], name: str) -> Path:
    found = Path(_ask(command, f"-print-file-name={name}"))
    return (
        found if found.is_absolute() else Path(_ask(command, "-print-resource-dir"), "../..", name)
    )


def _wrapped(project: Project, command: list[str]) -> Path:
    program = Path(shutil.which(command[0]) or command[0]).absolute()
    has_lld = succeeds([*command, "-fuse-ld=lld", "-Wl,--version"])
    text = _SCRIPT.format(
        version=_ask(command, "--version"),
        arguments=shlex.join(command[1:]),
        linker="-fuse-ld=lld" if has_lld else "",
    )
    links = {name: _archive(command, name).resolve() for name in _ARCHIVES}
    links["compiler"] = program
    math = (project.sdk / "gpu/private/libcxx_math.h").read_text()
    key = hashlib.sha256(repr((text, links, math)).encode()).hexdigest()[:16]
    script = project.downloads / "libcxx-scripts" / key / "clang"
    with locked(project.downloads / "libcxx-scripts.lock"):
        if not shutil.which(script):
            shutil.rmtree(script.parent, ignore_errors=True)
            (script.parent / "include").mkdir(parents=True)
            (script.parent / "include/math.h").write_text(math)
            for name, target in links.items():
                (script.parent / name).symlink_to(target)
            script.write_text(text)
            script.chmod(0o755)
    return script


def _authors_compiler(project: Project, cuda: bool) -> Path | None:
    if not (command := words_of("CXX")):
        return None
    with suppress(UserError), tempfile.TemporaryDirectory() as scratch:
        script = _wrapped(project, command)
        Path(scratch, "op.cc").write_text(_TRIAL)
        trial = [str(script), "-std=c++20", "-fPIC", "-shared", "-Wl,-z,defs", "op.cc"]
        run([*trial, f"-DFOR_CUDA={int(cuda)}"], "", cwd=Path(scratch), quiet=True)
        return script
    needed = "libc++ 17, which nvcc needs" if cuda else "libc++"
    print(f"note: CXX is {shlex.join(command)}, which lacks {needed}. conda-forge's clang builds.")
    return None


def toolchain(project: Project, *, cuda: bool = False) -> dict[str, Path]:
    """Returns each tool by the name that Bazel has for it. `gcc` is the compiler."""
    if compiler := _authors_compiler(project, cuda):
        others = {tool: Path(shutil.which(tool) or compiler) for tool in compilers.TOOLS}
    else:
        prefix, machine = compilers.install(project, "libcxx"), platform.machine()
        clang = [str(prefix / "bin/clang"), f"--target={machine}-conda-linux-gnu"]
        compiler, others = _wrapped(project, clang), compilers.programs(prefix, machine)
    return others | dict.fromkeys(("cpp", "gcc", "gcov"), compiler)
