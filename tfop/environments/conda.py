"""Programs from conda-forge, each set in a folder of its own."""

from __future__ import annotations

import shutil
from pathlib import Path

from tfop.base.files import locked
from tfop.base.process import Command, run
from tfop.base.stamp import Stamp


def install(prefix: Path, packages: list[str], python: Path, platform: str = "") -> Path:
    """Installs `packages` in `prefix`, once, and returns `prefix`.

    Args:
      prefix: A folder that the tooling owns.
      packages: Conda specifications, such as `bazel=7.7.1`.
      python: A Python that has py-rattler, for when there is no micromamba.
      platform: Another machine's, such as linux-aarch64.
    """
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        stamp = Stamp(prefix / "tfop-stamp.json", [prefix, packages])
        if not stamp.is_current():
            _create(prefix, packages, python, platform)
            stamp.write([])
    return prefix


def _create(prefix: Path, packages: list[str], python: Path, platform: str) -> None:
    command: Command
    if micromamba := shutil.which("micromamba"):
        installer = "micromamba"
        channel = ["--override-channels", "--channel", "conda-forge"]
        command = [micromamba, "create", "--yes", "--quiet", *channel, "--prefix", prefix]
    else:
        installer = "py-rattler"
        command = [python, "-I", Path(__file__).with_name("rattler_install.py"), prefix]
    print(f"Installing {', '.join(packages)} from conda-forge, with {installer}")
    shutil.rmtree(prefix, ignore_errors=True)
    failure = f"{installer} failed, as shown below. Check that conda-forge can be reached."
    run(
        [*command, *packages],
        failure,
        env={"CONDA_SUBDIR": platform} if platform else {},
        quiet=True,
    )
