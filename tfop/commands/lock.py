"""`lock`."""

from __future__ import annotations

from tfop.base.errors import UserError
from tfop.environments import cc_packages
from tfop.project import Project


def run(project: Project) -> None:
    if not (packages := cc_packages.provide(project, newest=True)["packages"]):
        raise UserError(
            'There is nothing to lock. List libraries under [tool.tfop]: cc-packages = ["zstd"].'
        )
    pinned = (f"{name} {package['version']}" for name, package in packages.items())
    print(f"{cc_packages.LOCK_FILE} pins {', '.join(pinned)}.")
