"""The C and C++ libraries that `cc-packages` lists, ready to be linked."""

from __future__ import annotations

import hashlib
import json
import platform
from pathlib import Path
from typing import Any

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run_module
from tfop.base.receipt import Receipt
from tfop.project import Project

LOCK_FILE = "cc-packages.lock"
DESCRIPTION = "packages.json"
# A native op gets these from TensorFlow, whose interfaces hold their types.
IN_TENSORFLOW = ("libabseil", "libprotobuf")


def own_sources() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.py"))


def _receipt(project: Project) -> Receipt:
    files = filter(Path.is_file, [project.root / LOCK_FILE, *own_sources()])
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    recipe = [project.downloads, platform.machine(), project.config.cc_packages, digests]
    return Receipt(project.state / "cc-packages.receipt", recipe)


def provide(project: Project, *, newest: bool = False) -> dict[str, Any]:
    """Brings the lock file up to date, installs what it pins, and describes that."""
    # Another workspace that uses the SDK has a pyproject.toml of any form, or none.
    is_named = project.pyproject.is_file() and b"cc-packages" in project.pyproject.read_bytes()
    if not (is_named and project.config.cc_packages):
        return {"folder": "", "targets": {}, "packages": {}}
    answer = project.state / "cc-packages.json"

    def is_installed() -> bool:
        if not answer.is_file():
            return False
        return Path(json.loads(answer.read_bytes())["folder"], DESCRIPTION).is_file()

    with locked(answer.with_suffix(".lock")):
        if newest or not (_receipt(project).holds() and is_installed()):
            arguments = [str(project.root), str(answer), "newest" if newest else ""]
            try:
                print(run_module(__name__, arguments), end="")
            except UserError as error:
                raise UserError(str(error).replace("error: ", "", 1)) from None
            _receipt(project).write()
        return dict(json.loads(answer.read_bytes()))
