"""`triton`: fills the repository of gpu/triton_configure.bzl."""

from __future__ import annotations

from pathlib import Path

from tfop.environments import triton
from tfop.project import Project


def run(project: Project, folder: Path) -> None:
    triton.lay_out(project, folder)
