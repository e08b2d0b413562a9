"""The compiler for a TensorFlow that is built with libc++: the author's CXX, or conda-forge's.

Either is wrapped in a script that has the flags, so Bazel, make and nvcc run the same thing.
"""

from __future__ import annotations

import hashlib
import platform
import re
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked, replacing
from tfop.base.process import run, succeeds, words_of
from tfop.environments import conda, manylinux, tools
from tfop.project import Project

# Exact versions, so that a commit builds to the same bytes later. The headers must be no newer
# than the libc++ in TensorFlow. CUDA 12 takes clang up to 19, and libc++'s headers up to 17.
_CLANG = (
    *("clangxx=18.1.8", "lld=18.1.8", "libcxx-devel=17.0.6", "libcxxabi=19.1.7"),
    "compiler-rt=18.1.8",  # The sanitizers.
    *("binutils_impl_{}=2.43", "sysroot_{}=2.17"),
    # clang takes its start files from one GCC, which these two must agree on.
    *("libgcc-devel_{}=12.4.0", "libstdcxx-devel_{}=12.4.0"),
)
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
        linker="-fuse-ld=lld" * has_lld,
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


def _of_the_author(project: Project, cuda: bool) -> Path | None:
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


def _relocate_sysroot(programs: Path) -> None:
    """conda writes its path into clang's configuration, where a space would split it."""
    for file in programs.glob("*.cfg"):
        pattern = r"--sysroot=/.*/([^/]+/sysroot)"
        text, changes = re.subn(pattern, r"--sysroot=<CFGDIR>/../\1", file.read_text())
        if changes:
            with replacing(file) as partial:
                partial.write_text(text)


def toolchain(project: Project, *, cuda: bool = False) -> dict[str, Path]:
    """Each tool by the name that Bazel has for it. `gcc` is the compiler."""
    if compiler := _of_the_author(project, cuda):
        others = {tool: Path(shutil.which(tool) or compiler) for tool in manylinux.TOOLS}
    else:
        machine = platform.machine()
        packages = manylinux.packages_for(machine, _CLANG)
        python = tools.python_for_conda(project)
        programs = conda.install(project.downloads / "libcxx", packages, python) / "bin"
        _relocate_sysroot(programs)
        target = f"{machine}-conda-linux-gnu"
        compiler = _wrapped(project, [str(programs / "clang"), f"--target={target}"])
        others = {tool: programs / f"{target}-{tool}" for tool in manylinux.TOOLS}
    return others | dict.fromkeys(("cpp", "gcc", "gcov"), compiler)
