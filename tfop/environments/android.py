"""The compiler of `--config=android_arm64`, from the author's NDK."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import write_script
from tfop.project import Project

_ANDROID_TOOLS = {
    **{tool: f"llvm-{tool}" for tool in ("ar", "nm", "objcopy", "objdump", "strip")},
    **{"gcc": "clang", "cpp": "clang", "gcov": "llvm-cov", "ld": "ld.lld"},
}
_SET_IT = "Set ANDROID_NDK_HOME to the folder that holds the NDK's `toolchains`, r25 or later."


def toolchain(project: Project) -> dict[str, Path]:
    if not (ndk := os.environ.get("ANDROID_NDK_HOME")):
        raise UserError(f"The Android NDK is missing: ANDROID_NDK_HOME is not set. {_SET_IT}")
    if not os.path.isabs(ndk):
        raise UserError(f"ANDROID_NDK_HOME is {ndk}. Set it to an absolute path.")
    folder = Path(ndk, f"toolchains/llvm/prebuilt/linux-{platform.machine()}/bin")
    tools = {tool: folder / program for tool, program in _ANDROID_TOOLS.items()}
    for path in tools.values():
        if not path.is_file():
            raise UserError(f"The Android NDK is missing: there is no {path}. {_SET_IT}")
    # Bazel starts a tool through a link. The clang of r25 to r27 then misses its sysroot.
    clang = shlex.join([str(tools["gcc"]), f"--sysroot={folder.with_name('sysroot')}"])
    name = hashlib.sha256(os.fsencode(ndk)).hexdigest()[:16]
    script = project.downloads / "android" / name / "clang"
    write_script(script, [f'exec {clang} "$@"'])
    return tools | {"gcc": script, "cpp": script, "clang": tools["gcc"]}
