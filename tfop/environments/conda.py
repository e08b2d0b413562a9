"""Programs from conda-forge, each set in a folder of its own."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.files import locked
from tfop.base.process import run_module
from tfop.base.receipt import Receipt

_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


def platform_of(machine: str) -> str:
    if machine not in _PLATFORMS:
        raise UserError(f"tfop has no packages for {machine}. Use x86-64 or aarch64.")
    return _PLATFORMS[machine]


def install(prefix: Path, packages: Sequence[str], platform: str = "") -> Path:
    """Installs `packages` in `prefix`, once, and returns `prefix`.

    Args:
      prefix: A folder that the tool owns.
      packages: Conda specifications, such as `bazel=7.7.1`.
      platform: Another machine's, such as linux-aarch64.
    """
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        receipt = Receipt(prefix / "tfop-receipt.json", [prefix, packages])
        if not receipt.holds():
            print(f"Installing {', '.join(packages)} from conda-forge")
            shutil.rmtree(prefix, ignore_errors=True)
            failure = "That failed, as shown below. Check that conda-forge can be reached."
            run_module("tfop.environments.rattler_install", [prefix, platform, *packages], failure)
            receipt.write()
    return prefix
