"""The Project value: its folder, its settings, its SDK and its TensorFlow."""

from tfop.project.value import LAUNCHER, VENV_MARKER, Project

__all__ = ["LAUNCHER", "VENV_MARKER", "Project"]
