"""As in the first release, for the project around the working folder."""

from __future__ import annotations

from pathlib import Path

from tfop.project import Project

PROJECT = Project.around(Path.cwd())
ROOT = PROJECT.root
PYPROJECT = PROJECT.pyproject
BAZELRC = PROJECT.bazelrc
VENV = PROJECT.venv
STATE = PROJECT.state
DOWNLOADS = PROJECT.downloads
