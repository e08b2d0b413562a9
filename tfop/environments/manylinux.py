"""The compiler of `--config=manylinux`, from conda-forge."""

from __future__ import annotations

import json
import platform
import re
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import replacing
from tfop.environments import conda
from tfop.environments.tools import python_for_conda
from tfop.project import Project

_CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# Exact versions, so that a commit builds to the same bytes later. 2.43 is the last with gold.
_COMPILER = ("gxx_impl_{}=12.4.0", "binutils_impl_{}=2.43", "sysroot_{}=2.17")
_CROSS_COMPILER = ("gxx_impl_{}=14.3.0", "binutils_impl_{}=2.45", "sysroot_{}=2.17")
# The newest libstdc++ whose symbols manylinux_2_28 allows.
_OLD_LIBSTDCXX = "libstdcxx-ng=7.5.0"
TOOLS = ("ar", "cpp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip")


def _remove_run_path(prefix: Path) -> None:
    """conda makes its compiler write the prefix's path into each library."""
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text, changes = re.subn(r"%\{!static:-rpath .*?/lib\}", "", specs.read_text())
        if changes:
            with replacing(specs) as partial:
                partial.write_text(text)


def packages_for(machine: str, patterns: tuple[str, ...]) -> list[str]:
    if machine not in _CONDA_PLATFORMS:
        raise UserError(f"There is no manylinux compiler for {machine}. Use x86-64 or aarch64.")
    return [pattern.format(_CONDA_PLATFORMS[machine]) for pattern in patterns]


def install_compiler(project: Project, machine: str, *, cross: bool = False) -> dict[str, Path]:
    """Returns each tool by its name. `machine` is what it compiles for."""
    packages = packages_for(machine, _CROSS_COMPILER if cross else _COMPILER)
    name = f"cross-{machine}" if cross else "manylinux"
    compiler = conda.install(project.downloads / name, packages, python_for_conda(project))
    _remove_run_path(compiler)
    return {tool: compiler / f"bin/{machine}-conda-linux-gnu-{tool}" for tool in TOOLS}


def install(project: Project) -> dict[str, Path]:
    """Returns this machine's tools, and `libstdc++.so.6`."""
    tools = install_compiler(project, platform.machine())
    old = conda.install(
        project.downloads / "old-libstdcxx", [_OLD_LIBSTDCXX], python_for_conda(project)
    )
    return tools | {"libstdc++.so.6": old / "lib/libstdc++.so.6"}


def lay_out(folder: Path, files: dict[str, Path]) -> None:
    """Fills a repository of release/toolchains.bzl, as a probe does."""
    (folder / "tools").mkdir(parents=True)
    for name, path in files.items():
        (folder / "tools" / name).symlink_to(path)
    facts = {"tools": TOOLS, "watch": [__file__, *map(str, files.values())]}
    (folder / "toolchain.json").write_text(json.dumps(facts, ensure_ascii=False))
