"""`make setup`. It starts from a bare Python, so it needs only the standard library."""

from __future__ import annotations

from pathlib import Path

from tfop.bootstrap import bazel, conda
from tfop.bootstrap.venv import Venv
from tfop.files import locked
from tfop.paths import ROOT, STATE, VENV
from tfop.process import has_module, run

_LINTERS = {"actionlint": "1", "buildifier": "8", "clang-format": "22", "shellcheck": "0.11"}


def set_up_python() -> Path:
    """Makes .venv with TensorFlow and the Python tools, and returns its Python."""
    with locked(STATE / "setup.lock"):
        venv = Venv(VENV)
        venv.install("dev")
        # Any TensorFlow that the user has put in its place stays.
        if not has_module(venv.python, "tensorflow"):
            ask = [str(venv.python), "-m", "tfop.wheel.versions"]
            venv.install_package(run(ask, "", cwd=ROOT, quiet=True).strip())
    return venv.python


def set_up() -> Path:
    """Adds Bazel and the other programs to .venv, and returns its Python."""
    python = set_up_python()
    with locked(STATE / "setup.lock"):
        bazel.provide(VENV / "bin/bazel", python)
        packages = [f"{name}={version}" for name, version in _LINTERS.items()]
        prefix = conda.install(STATE / "linters", packages, python)
        for name in _LINTERS:
            (VENV / "bin" / name).unlink(missing_ok=True)
            (VENV / "bin" / name).symlink_to(prefix / "bin" / name)
    return python
