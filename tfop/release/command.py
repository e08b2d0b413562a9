"""The steps of a release. Nothing reaches the output folder until all of them pass."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from pathlib import Path

from packaging.utils import parse_wheel_filename

from tfop.bootstrap import manylinux
from tfop.errors import UserError
from tfop.files import locked
from tfop.paths import STATE
from tfop.process import run
from tfop.release import builds, merge, trials
from tfop.wheel import build_sdist, build_wheel, publish, versions

WORK = STATE / "release"
NEWEST_GLIBC = (2, 28)


def _chosen_versions() -> list[str]:
    if words := re.findall(r"[^\s,]+", os.environ.get("TF_VERSIONS", "")):
        return versions.checked(words, "TF_VERSIONS")
    return versions.listed()


def check_tag(wheel: Path) -> None:
    platforms = [tag.platform for tag in parse_wheel_filename(wheel.name)[3]]
    glibcs = re.findall(r"manylinux_(\d+)_(\d+)", " ".join(platforms))
    if not any((int(major), int(minor)) <= NEWEST_GLIBC for major, minor in glibcs):
        raise UserError(
            f"auditwheel tags the wheel {min(platforms)}, but a release must be manylinux_2_28 or "
            "older. A prebuilt library that an op links needs this newer system. Build that "
            "library from source with Bazel, or use a build of it for an older Linux."
        )


def release(folder: Path, python_version: str) -> None:
    chosen = _chosen_versions()
    if not re.fullmatch(r"3\.[1-9]\d", python_version):
        raise UserError(f"--python is {python_version!r}. Name 3.10 or later, such as 3.12.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a folder for the release, such as artifacts.")
    with locked(STATE / "release.lock"), tempfile.TemporaryDirectory() as scratch:
        # First, because it finds a mistake in pyproject.toml in seconds.
        print("Packing the sdist")
        sdist = build_sdist(Path(scratch))
        _check_with_twine(sdist)

        os.environ["STRIP"] = str(manylinux.install()["strip"])
        built = builds.build_each(chosen, python_version, WORK)
        print("Packing the wheel")
        wheel = build_wheel(merge.merge(built), Path(scratch))
        check_tag(wheel)
        _check_with_twine(wheel)

        if built[0].abi() == "portable":
            targets = [(f"{version}.*", built[0]) for version in chosen]
        else:
            targets = [(build.tensorflows[0]["version"], build) for build in built]
        results = trials.try_each(wheel, targets, python_version, WORK / "passed")
        print(f"\n{trials.table(results)}\n")
        if failed := [result.tensorflow for result in results if not result.passed]:
            raise UserError(
                f"The wheel fails on TensorFlow {', '.join(failed)}, as shown above, so nothing "
                "was written. Mend the op, or leave that version out of TF_VERSIONS."
            )
        for archive in (sdist, wheel):
            print(f"Wrote {publish(archive, folder)} ({archive.stat().st_size / 1e6:.2f} MB)")


def _check_with_twine(archive: Path) -> None:
    run(
        [sys.executable, "-m", "twine", "--no-color", "check", "--strict", archive],
        "`twine check` fails. Mend pyproject.toml or the readme:",
        quiet=True,
    )
