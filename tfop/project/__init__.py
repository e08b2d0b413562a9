"""The Project value: its folder, its settings, its SDK and its TensorFlow."""

from tfop.project.project import LAUNCHER, SPARE_MAKEFILE, VENV_MARKER, Project

__all__ = ["LAUNCHER", "SPARE_MAKEFILE", "VENV_MARKER", "Project"]
