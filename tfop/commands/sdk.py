"""`sdk`: a project's Makefile runs it, to get the targets that it includes."""

from __future__ import annotations

from tfop.project import Project


def run(project: Project) -> None:
    print(f"The SDK is in {project.sdk}")
