"""zig as Bazel's compiler for Windows and macOS, on Linux."""

from __future__ import annotations

import shlex
from pathlib import Path

from tfop.base.files import write_script
from tfop.environments import known_good
from tfop.environments.compilers import TOOLS
from tfop.environments.python import cached_python
from tfop.environments.tools import ZIG
from tfop.environments.zig import FLAGS, TARGETS
from tfop.project import Project


def toolchain(project: Project, kind: str) -> dict[str, Path]:
    """Returns scripts for Bazel. It asks for more tools than a library needs, and those fail."""
    # Any Python would do, but it is always the same.
    python = cached_python(project, "3.12", ZIG, sections=[known_good.TOOLS])
    (zig,) = python.parents[1].glob("lib/*/site-packages/ziglang/zig")
    folder = project.downloads / "zig"
    cache = shlex.quote(str(folder / "cache"))
    commands = {"gcc": [str(zig), "c++", "-target", TARGETS[kind], *FLAGS], "ar": [str(zig), "ar"]}
    scripts = {tool: folder / kind / tool for tool in TOOLS}
    for tool, script in scripts.items():
        variables = f"export ZIG_GLOBAL_CACHE_DIR={cache} ZIG_LOCAL_CACHE_DIR={cache}"
        write_script(script, [variables, f'exec {shlex.join(commands.get(tool, ["false"]))} "$@"'])
    return scripts
