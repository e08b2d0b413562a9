"""Where things lie in the checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = ROOT / "pyproject.toml"
BAZELRC = ROOT / ".tf_configure.bazelrc"
VENV = ROOT / ".venv"
# Downloaded tools and the object files of make. Safe to delete.
STATE = ROOT / ".tfop"
# Compilers and TensorFlows. Checkouts can share them through a symlink.
DOWNLOADS = (STATE / "downloads").resolve()
