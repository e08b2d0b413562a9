"""Prints, as JSON, what `make setup` installs for the project in a folder."""

from __future__ import annotations

import importlib.metadata
import json
import sys
from pathlib import Path

from packaging.requirements import Requirement

from tfop.base.errors import exit_status
from tfop.environments import known_good
from tfop.environments.wrapped_backend import WrappedBackend
from tfop.project import Project, pin, versions
from tfop.project.config import table


def of_tests(project: Project) -> list[str]:
    """What the project's code and its tests import."""
    config = project.config
    own = versions.requirements(config.dependencies + config.test_dependencies, "dependencies")
    return own + WrappedBackend(project).requirements() if config.build_backend else own


def _installed_tensorflow() -> list[str]:
    found = importlib.metadata.distributions()
    pins = [f"{each.name}=={each.version}" for each in found if each.name]
    return [pin for pin in pins if known_good.name_of(pin) in versions.DISTRIBUTIONS]


def _needs(project: Project) -> dict[str, object]:
    config, own = project.config, of_tests(project)
    tensorflow = versions.any_listed(project)
    if name := versions.tensorflow_among(own):
        # Or pip would take the newest, which the project may not serve.
        own.append(f"{name}{Requirement(tensorflow).specifier}")
    groups = table(config.document, "dependency-groups")
    installed = _installed_tensorflow()
    sections = known_good.tensorflow_sections(own if name else installed or [tensorflow])
    return {
        "tool": [pin.pinned(config.build_requirements)] if project.is_thin else [],
        "project": [*own, *[f"--group={project.pyproject}:dev"] * ("dev" in groups)],
        "groups": groups,
        "tensorflow": tensorflow,
        # By name alone, as the project may have come to need another version.
        "present": [known_good.name_of(pin) for pin in installed],
        # The group `dev` of tfop's repository is the tool's own, and not an author's.
        "sections": [*[known_good.DEVELOPMENT] * (not project.is_thin), *sections],
    }


if __name__ == "__main__":
    project = Project(Path(sys.argv[1]).resolve())
    sys.exit(exit_status(lambda: print(json.dumps(_needs(project.with_sdk())))))
