"""The systems that a release has a wheel for."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from tfop.base.errors import UserError
from tfop.project import Project
from tfop.project.config import check_platforms
from tfop.project.ops import Workspace, why_bazel_is_needed
from tfop.project.targets import CC_PACKAGES, closure, with_dependencies


@dataclass(frozen=True)
class Platform:
    name: str
    runner: str  # This runner of GitHub's tests the wheel.
    tag: str = ""  # auditwheel chooses the wheel's tag if none is given.
    config: str = ""  # This Bazel config makes the cross build.
    why_no_native_op: str = ""


LINUX = Platform("linux-x86_64", runner="ubuntu-24.04")
AARCH64 = Platform(
    "linux-aarch64", runner="ubuntu-24.04-arm", tag="manylinux_2_17_aarch64", config="aarch64"
)
WINDOWS = Platform(
    "windows-x86_64",
    runner="windows-2025",
    tag="win_amd64",
    config="windows_x86_64",
    why_no_native_op="TensorFlow's wheels for Windows do not export the C++ classes that it needs",
)
MACOS = Platform(
    "macos-arm64",
    runner="macos-15",
    tag="macosx_12_0_arm64",
    config="macos_arm64",
    why_no_native_op=(
        "it would have to be built on a Mac, against the headers of TensorFlow's wheel there"
    ),
)
ALL = {each.name: each for each in (LINUX, AARCH64, WINDOWS, MACOS)}


def chosen(project: Project) -> list[Platform]:
    """Refuses a platform that the ops cannot serve, before any build if BUILD shows that."""
    names = re.findall(r"[^\s,]+", os.environ.get("PLATFORMS", "")) or project.config.platforms
    check_platforms(names, "PLATFORMS")
    if not names:
        raise UserError(
            f"platforms in pyproject.toml holds nothing. Use one or more of: {', '.join(ALL)}."
        )
    platforms = [platform for platform in ALL.values() if platform.name in names]
    if platforms != [LINUX] and not why_bazel_is_needed(project.root):
        ops = with_dependencies(Workspace(project.root).shipped())
        refuse_native_ops(platforms, [op.name for op in ops if op.abi == "native"])
        for op in ops:
            labels = (dep for dep in closure(op.deps) if isinstance(dep, str))
            if package := next((each for each in labels if each.startswith(CC_PACKAGES)), None):
                raise no_shared_libraries(f"{op.name} needs {package}", platforms[-1])
    return platforms


def no_shared_libraries(finding: str, platform: Platform) -> UserError:
    return UserError(
        f"{finding}. A shared library that no custom_op builds exists only for linux-x86_64. So "
        f"leave out {platform.name}, or build that code from source in a cc_library."
    )


def refuse_native_ops(platforms: list[Platform], native: list[str]) -> None:
    for platform in platforms:
        if native and platform.why_no_native_op:
            raise UserError(
                f"{native[0]} is a native op, which cannot be built for {platform.name}: "
                f"{platform.why_no_native_op}. Write it as a portable op, or leave that "
                "platform out."
            )
