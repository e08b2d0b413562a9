"""The C and C++ libraries that `cc-packages` lists, ready to be linked.

This module needs only the standard library. It hands over to __main__.py, in a Python that has
the tools, and reads the description that layout.py leaves.
"""

from __future__ import annotations

import json
import platform
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run
from tfop.base.stamp import Stamp
from tfop.environments import tools
from tfop.project import Project

LOCK_FILE = "cc-packages.lock"
DESCRIPTION = "packages.json"
# A native op gets these from TensorFlow, whose interfaces hold their types.
IN_TENSORFLOW = ("libabseil", "libprotobuf")


def own_sources() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.py"))


def may_have_any(project: Project) -> bool:
    """Without a TOML parser, which the user's Python may lack."""
    return project.pyproject.is_file() and b"cc-packages" in project.pyproject.read_bytes()


def provide(project: Project, *, newest: bool = False) -> dict[str, Any]:
    """Brings the lock file up to date, installs what it pins, and describes that."""
    if not may_have_any(project):
        return {"folder": "", "targets": {}, "packages": {}}
    answer = project.state / "cc-packages.json"
    with locked(answer.with_suffix(".lock")):
        stamp = Stamp(answer.with_suffix(".stamp"), [project.root, platform.machine()])
        if newest or not stamp.is_current():
            python = tools.python_with(project, "cc-tools", tools.FOR_CC_PACKAGES)
            command = [str(python), "-m", __name__, str(project.root), str(answer)]
            try:
                print(run(command + ["--newest"] * newest, "", cwd=project.sdk, quiet=True), end="")
            except UserError as error:
                raise UserError(str(error).replace("error: ", "", 1)) from None
            installed = Path(json.loads(answer.read_text())["folder"], DESCRIPTION)
            outputs = [answer, project.root / LOCK_FILE, installed]
            stamp.write([project.pyproject, *own_sources()], outputs)
        return dict(json.loads(answer.read_text()))
