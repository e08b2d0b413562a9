"""The table of the compilers that come from conda-forge."""

from __future__ import annotations

import platform
import re
from pathlib import Path

from tfop.base.files import replacing
from tfop.environments import conda
from tfop.project import Project

# The programs of a toolchain, by the names that Bazel has for them.
TOOLS = ("ar", "cpp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip")
# The versions are exact, so that a commit builds to the same bytes later. {} is conda's platform.
PACKAGES = {
    # 2.43 is the last binutils with gold.
    "manylinux": ("gxx_impl_{}=12.4.0", "binutils_impl_{}=2.43", "sysroot_{}=2.17"),
    # This is the newest libstdc++ whose symbols manylinux_2_28 allows.
    "old-libstdcxx": ("libstdcxx-ng=7.5.0",),
    "cross-aarch64": (
        "gxx_impl_linux-aarch64=14.3.0",
        "binutils_impl_linux-aarch64=2.45",
        "sysroot_linux-aarch64=2.17",
    ),
    # The headers must be no newer than the libc++ in TensorFlow. CUDA 12 takes clang up to 19,
    # and libc++'s headers up to 17.
    "libcxx": (
        "clangxx=18.1.8",
        "lld=18.1.8",
        "libcxx-devel=17.0.6",
        "libcxxabi=19.1.7",
        "compiler-rt=18.1.8",  # It has the sanitizers.
        "binutils_impl_{}=2.43",
        "sysroot_{}=2.17",
        # clang takes its start files from one GCC, which these two must agree on.
        "libgcc-devel_{}=12.4.0",
        "libstdcxx-devel_{}=12.4.0",
    ),
    "cuda-12": ("cuda-nvcc-impl=12.9", "cuda-nvcc-tools=12.9", "cuda-cudart-static=12.9"),
    "cuda-13": ("cuda-nvcc-impl=13.0", "cuda-nvcc-tools=13.0", "cuda-cudart-static=13.0"),
}
# conda writes the folder's path into these files. GCC would write it into each library, and
# clang would split it at a space.
_EDITS = (
    ("lib/gcc/*/*/specs", r"%\{!static:-rpath .*?/lib\}", ""),
    ("bin/*.cfg", r"--sysroot=/.*/([^/]+/sysroot)", r"--sysroot=<CFGDIR>/../\1"),
)


def install(project: Project, name: str) -> Path:
    """Returns the folder of a row of the table."""
    packages = [pattern.format(conda.platform_of(platform.machine())) for pattern in PACKAGES[name]]
    prefix = conda.install(project.downloads / name, packages)
    for files, old, new in _EDITS:
        for file in prefix.glob(files):
            text, changes = re.subn(old, new, file.read_text("utf-8"))
            if changes:
                with replacing(file) as partial:
                    partial.write_text(text, "utf-8")
    return prefix


def programs(prefix: Path, machine: str) -> dict[str, Path]:
    """Returns each of TOOLS in a folder of conda's. `machine` is what they compile for."""
    return {tool: prefix / f"bin/{machine}-conda-linux-gnu-{tool}" for tool in TOOLS}


def manylinux(project: Project) -> dict[str, Path]:
    """The files of `--config=manylinux`: this machine's tools, and `libstdc++.so.6`."""
    old = install(project, "old-libstdcxx") / "lib/libstdc++.so.6"
    return programs(install(project, "manylinux"), platform.machine()) | {old.name: old}
