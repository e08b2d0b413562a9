"""Starts gdb on an op's test, and stops it in the kernel."""

from __future__ import annotations

import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator

from tfop.base.errors import UserError
from tfop.build.building import current_settings
from tfop.build.op_tests import ready_test
from tfop.project import Project
from tfop.project.targets import Op

_KERNEL = re.compile(r"\bvoid\s+(?:[\w<>, ]+::)*(?:compute|Compute|ComputeAsync)\s*\([^;{]*\{")
# Reading the symbols of TensorFlow's own libraries would take half a minute.
_SCRIPT = """\
set auto-solib-add off
set breakpoint pending on
set print thread-events off
set print inferior-events off
catch load {library}
commands
silent
sharedlibrary {library}
continue
end
"""


def _breakpoints(project: Project, op: Op) -> Iterator[str]:
    for path in [*op.srcs, *op.hdrs]:
        text = (project.root / path).read_text("utf-8", "replace")
        for match in _KERNEL.finditer(text):
            line = text.count("\n", 0, match.end()) + 1
            if not re.search("['\n]", str(path)):  # gdb has no way to quote these.
                yield f"break -source '{path}' -line {line}"


def debug(project: Project, name: str, test_arguments: list[str]) -> None:
    if not (gdb := shutil.which("gdb")):
        raise UserError("There is no gdb on PATH. Install it, as with `apt install gdb`.")
    with (
        ready_test(project, name, current_settings(project), "debug") as test,
        tempfile.NamedTemporaryFile("w", suffix=".gdb") as script,
    ):
        if not (breakpoints := list(_breakpoints(project, test.op))):
            print("The op's sources define no compute or Compute, so gdb stops only at a crash.")
        script.write(_SCRIPT.format(library=re.sub(r"\W", ".", test.op.library.name, flags=re.A)))
        script.flush()
        # gdb has a Python of its own, so only the test gets the variables.
        variables = test.variables | {"TFOP_ISOLATE": "0"}
        settings = [f"set environment {key}={value}" for key, value in variables.items()]
        steps = [word for step in [*settings, *breakpoints, "run"] for word in ("-ex", step)]
        command = [gdb, "-q", "-x", script.name, *steps, "--args", *test.command, *test_arguments]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for gdb.
        subprocess.run(command, cwd=project.root)
