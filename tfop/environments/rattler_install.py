"""Installs from conda-forge. Its arguments are PREFIX, PLATFORM (or nothing) and the packages.

It is a process of its own, because rattler's threads can crash an interpreter that shuts down.
"""

from __future__ import annotations

import asyncio
import os
import sys
from typing import Any

import rattler


async def install(prefix: str, platform: Any, *packages: str) -> None:
    target = rattler.Platform(platform) if platform else rattler.Platform.current()
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        platforms=[target, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=target, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(f"{type(error).__name__}: {error}")
    os._exit(0)
