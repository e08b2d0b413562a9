"""Installs from conda-forge with no conda: rattler_install.py PREFIX PACKAGE..."""

from __future__ import annotations

import asyncio
import os
import sys
from typing import Any

import rattler


async def install(prefix: str, packages: list[str]) -> None:
    subdir = os.environ.get("CONDA_SUBDIR")  # As for conda itself.
    platforms: Any = [subdir, "noarch"] if subdir else None
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        platforms=platforms,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"{type(error).__name__}: {error}")
    os._exit(0)  # rattler's threads can crash an interpreter that shuts down around them.
