"""The Python packages that the tool needs. tf/tfop.sh installs them with it."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from pathlib import Path

_ON_LINUX = "; sys_platform == 'linux'"
# This maps each requirement of the tool to a module that it provides, if there is one.
REQUIREMENTS = {
    "auditwheel>=6.4,<7": "auditwheel",
    "cloudpickle>=3": "cloudpickle",
    "filelock": "filelock",
    "fissix": "fissix",
    "packaging": "packaging",
    "patchelf>=0.19" + _ON_LINUX: "",
    "pathspec>=0.12": "pathspec",
    "py-rattler>=0.30" + _ON_LINUX: "rattler",
    "pyelftools": "elftools",
    "pyproject-hooks>=1.2": "pyproject_hooks",
    "ruff~=0.17.0": "ruff",
    "setuptools>=77": "setuptools",
    "starlark-pyo3>=2026.1.3": "starlark",
    "tomli; python_version < '3.11'": "",
    "tomlkit": "tomlkit",
    "tree-sitter>=0.23": "tree_sitter",
    "tree-sitter-cpp>=0.23": "tree_sitter_cpp",
    "uv": "uv",
    "wheel>=0.45": "wheel",
}
# It is the compiler on Windows and macOS, and the cross compiler for them.
ZIG = "ziglang==0.17.*"
# `make setup` installs these in .venv too.
FOR_AUTHORS = ["mypy~=2.5.0", "pip", "pytest>=8", "twine"]


def are_installed() -> bool:
    """Whether this Python can run the tool."""
    return sys.platform != "linux" or all(
        importlib.util.find_spec(module) for module in REQUIREMENTS.values() if module
    )


def copy_for_tests(folder: Path) -> None:
    """Puts in `folder` what tfop.testing needs besides TensorFlow. It suits any Python."""
    import cloudpickle  # It is imported late, as a Python with no packages calls are_installed.

    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(cloudpickle.__path__[0], folder / "cloudpickle", ignore=ignore)
