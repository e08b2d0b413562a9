"""`make docker-release`: the release, run by release/Dockerfile. It needs no .venv."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run, succeeds
from tfop.project import Project
from tfop.release.context import lay_out
from tfop.wheel.artifacts import publish

_ENGINES = ("docker", "podman", "buildah")


def _engine() -> str:
    if named := os.environ.get("CONTAINER_ENGINE"):
        if not shutil.which(named):
            raise UserError(f"CONTAINER_ENGINE is {named}, which is not a program. Unset it.")
        return named
    installed = list(filter(shutil.which, _ENGINES))
    for engine in installed:
        if succeeds([engine, "info"]):
            return engine
    found = f"`{installed[0]} info` fails" if installed else "none is installed"
    raise UserError(
        f"This needs docker, podman or buildah, but {found}. "
        "`make release` builds the same wheel with no container."
    )


def release_in_container(project: Project, folder: Path) -> None:
    settings = project.settings(keep_saved=True, python=sys.executable)
    arguments = {
        "BASE_IMAGE": os.environ.get("BASE_IMAGE"),
        "TF_VERSIONS": os.environ.get("TF_VERSIONS"),
        "PLATFORMS": os.environ.get("PLATFORMS", ""),
        "TF_NEED_CUDA": str(int(settings.cuda)),
        "TF_CUDA_COMPUTE_CAPABILITIES": settings.compute_capabilities,
    }
    engine = _engine()
    with tempfile.TemporaryDirectory() as scratch:
        context = Path(scratch, "context")
        lay_out(project, context)
        command = [engine, "build", f"--file={project.sdk / 'release/Dockerfile'}"]
        command += [f"--build-arg={name}={value}" for name, value in arguments.items() if value]
        run(
            [*command, f"--output=type=local,dest={scratch}/output", "."],
            f"{engine} failed, as shown above, so nothing was written.",
            cwd=context,
            env={"DOCKER_BUILDKIT": "1"},  # Older Docker needs it for --output.
        )
        for archive in sorted(Path(scratch, "output").glob("*-*")):
            print(f"Wrote {publish(archive, folder)}")
