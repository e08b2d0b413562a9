"""The Python packages that a project needs."""

from __future__ import annotations

from tfop.environments.wrapped_backend import WrappedBackend
from tfop.project import Project, versions


def of_tests(project: Project) -> list[str]:
    """Returns the requirements of the project's code and of its tests."""
    config = project.config
    own = versions.requirements(config.dependencies + config.test_dependencies, "dependencies")
    return own + WrappedBackend(project).requirements() if config.build_backend else own
