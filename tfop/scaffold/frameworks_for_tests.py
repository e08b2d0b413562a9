"""Gives a project the framework that check_op needs for an op with `jax` or `torch`."""

from __future__ import annotations

from tfop.base.changes import Changes
from tfop.base.errors import UserError
from tfop.environments.known_good import name_of
from tfop.project import Project
from tfop.project.config import table
from tfop.scaffold.pyproject_edits import editing


def add_for_tests(project: Project, changes: Changes, framework: str) -> None:
    """It goes in the group dev, as a release would install a test-dependency with each TensorFlow.

    It has no lower bound, which an old TensorFlow could not meet. check_op names one too old.
    """
    listed = table(project.config.document, "dependency-groups").get("dev", [])
    if not isinstance(listed, list):
        raise UserError("In pyproject.toml, dev under [dependency-groups] must be a list.")
    if any(name_of(str(each)) == framework for each in listed):
        return
    with editing(changes) as document:
        document.setdefault("dependency-groups", {}).setdefault("dev", []).append(framework)
