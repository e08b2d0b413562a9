"""`toolchain`: fills a repository of release/toolchains.bzl, or that of gpu/cuda_configure.bzl."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from tfop.environments import android, compilers, cuda, libcxx, zig, zig_cross
from tfop.project import Project
from tfop.project.settings import choose_settings


def _files(project: Project, kind: str) -> dict[str, Path]:
    if kind == "android_arm64":
        return android.toolchain(project)
    if kind in zig.TARGETS:
        return zig_cross.toolchain(project, kind)
    if kind == "libcxx":
        return libcxx.toolchain(project, cuda=os.environ.get("TF_NEED_CUDA") == "1")
    if kind == "aarch64":
        return compilers.programs(compilers.install(project, "cross-aarch64"), "aarch64")
    return compilers.manylinux(project)


def run(project: Project, kind: str, folder: Path) -> None:
    if kind == "cuda":
        # Bazel gives the settings as variables, and the Python that it has found as PYTHON.
        cuda.provide(
            project, choose_settings(None, os.environ.get("PYTHON", sys.executable)), folder
        )
        return
    files = _files(project, kind)
    (folder / "tools").mkdir(parents=True)
    for name, path in files.items():
        (folder / "tools" / name).symlink_to(path)
    answer = {"tools": compilers.TOOLS, "watch": [compilers.__file__, *map(str, files.values())]}
    (folder / "toolchain.json").write_text(json.dumps(answer, ensure_ascii=False), "utf-8")
