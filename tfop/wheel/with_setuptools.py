"""Asks setuptools for the metadata and the sdist of a project that has no backend of its own.

setuptools runs in a *stage*, a folder of copies, so it leaves nothing in the project. It has no
say in which files a wheel holds.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from pyproject_hooks import BuildBackendHookCaller

from tfop.base.files import copy_files
from tfop.environments.wrapped_backend import hook_runner
from tfop.project import Project, config
from tfop.wheel import metadata
from tfop.wheel.members import members_in
from tfop.wheel.wheel_file import Wheel

# The SDK lends them to a project that has none.
_SETUP_FILES = (Path("setup.py"), Path("MANIFEST.in"))


def _hooks(
    project: Project, files: Mapping[Path, Path], tensorflow: str, stage: Path
) -> BuildBackendHookCaller:
    packages = sorted({path.parts[0] for path in files})
    variables = {
        "TFOP_REQUIREMENTS": json.dumps(metadata.setup_arguments(project, tensorflow)),
        "TFOP_PACKAGES": json.dumps([*packages, *(f"{name}.*" for name in packages)]),
    }
    described = {path: project.root / path for path in metadata.described_files(project)}
    for name in _SETUP_FILES:
        own = project.root / name
        described[name] = own if own.exists() else project.sdk / name
    copy_files({**files, **described}, stage)
    # setuptools cannot read a file that starts with a byte order mark.
    (stage / "pyproject.toml").write_text(config.read_text(project.pyproject), encoding="utf-8")
    runner = hook_runner("setuptools refuses the project. Mend pyproject.toml.", variables)
    return BuildBackendHookCaller(str(stage), "setuptools.build_meta", runner=runner)


def empty_wheel(
    project: Project, files: Mapping[Path, Path], tensorflow: str, scratch: Path
) -> Wheel:
    """Returns a wheel that holds only metadata.

    Args:
      project: The project.
      files: The source of each file that is to go in. The version may be read from one.
      tensorflow: The requirement for TensorFlow.
      scratch: A temporary folder.
    """
    output = scratch / "metadata"
    output.mkdir()
    hooks = _hooks(project, files, tensorflow, scratch / "stage")
    dist_info = Path(hooks.prepare_metadata_for_build_wheel(str(output)))
    members = {dist_info / path: member for path, member in members_in(output / dist_info).items()}
    wheel = Wheel(dist_info.stem, "", members)
    wheel.retag("py3-none-any")
    return wheel


def sdist(project: Project, files: Mapping[Path, Path], tensorflow: str, scratch: Path) -> Path:
    """Returns an archive of those `files` that MANIFEST.in chooses, and of setuptools' own."""
    output = scratch / "base"
    return output / _hooks(project, files, tensorflow, scratch / "stage").build_sdist(str(output))
