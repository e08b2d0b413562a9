"""The Python that has Triton. It is never TensorFlow's process, where importing Triton aborts."""

from __future__ import annotations

import json
import os
import shlex
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.environments import known_good
from tfop.environments.python import cached_python
from tfop.project import Project

PACKAGES = ("triton==3.9.0", "numpy", "pytest")
_PYTHON_VERSION = "3.11"  # Triton's forks have wheels for it too.
_LOCATE = "import triton; print(triton.__version__); print(triton.__file__)"


def find_python(project: Project) -> Path:
    """Returns TRITON_PYTHON, or else installs TRITON_PACKAGES in .tfop."""
    if not (named := os.environ.get("TRITON_PYTHON")):
        if packages := os.environ.get("TRITON_PACKAGES", "").split():
            return cached_python(project, _PYTHON_VERSION, *packages)
        return cached_python(project, _PYTHON_VERSION, *PACKAGES, sections=[known_good.TRITON])
    if not (os.path.isabs(named) and os.path.isfile(named) and os.access(named, os.X_OK)):
        raise UserError(
            f"TRITON_PYTHON is {named}, which is not the absolute path of a program. Set it to a "
            "Python that has Triton, or unset it to have Triton installed in .tfop."
        )
    return Path(named)


def lay_out(project: Project, folder: Path) -> None:
    """Fills the repository of gpu/triton_configure.bzl, as a probe does."""
    python = find_python(project)
    failure = f"{python} cannot import Triton. Install it there, or unset TRITON_PYTHON."
    *_, version, module = run([python, "-I", "-c", _LOCATE], failure, quiet=True).splitlines()
    script = folder / "python.sh"
    # The version is there so that an upgrade compiles the kernels again.
    script.write_text(f'#!/bin/sh\n# Triton {version}\nexec {shlex.quote(str(python))} -B "$@"\n')
    script.chmod(0o755)
    (folder / "triton.json").write_text(
        json.dumps({"watch": [__file__, module]}, ensure_ascii=False)
    )
