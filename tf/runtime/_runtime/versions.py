"""Chooses the build that suits an installed TensorFlow.

A library that does not suit it may load and then read garbage, and loading cannot be undone. So the
choice rests on the build records alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import records

REBUILD = "rebuild the package against this one"


class Installed(NamedTuple):
    """A TensorFlow, as tf.__version__ and tf.sysconfig describe it."""

    version: str
    folder: Path
    compile_flags: list[str]

    def builder(self) -> str:
        installers = self.folder.parent.glob(f"tensorflow*-{self.version}.dist-info/INSTALLER")
        return "conda" if any(path.read_text().strip() == "conda" for path in installers) else "pip"


def choose(builds: Sequence[records.Build], installed: Installed) -> records.Build:
    """Raises an ImportError, which says what to install, if no build suits."""
    if isinstance(builds[0], records.PortableBuild):
        _check_is_recent_enough(builds[0], installed.version)
        return builds[0]
    native = [each for each in builds if isinstance(each, records.NativeBuild)]
    build = _build_for_version(native, installed.version)
    _check_same_abi(build, installed)
    return build


def _abi_version(version: str) -> str:
    """The patch releases of a minor version share an ABI. No two nightlies do."""
    return version if "dev" in version else ".".join(version.split(".")[:2])


def pip_command(build: records.NativeBuild) -> str:
    version = _abi_version(build.version)
    pattern = version.replace("-dev", ".dev") if "dev" in version else version + ".*"
    return f'pip install "{build.distribution}=={pattern}"'


def _build_for_version(builds: list[records.NativeBuild], version: str) -> records.NativeBuild:
    for build in builds:
        if _abi_version(build.version) == _abi_version(version):
            return build
    *older, newest = (_abi_version(build.version) for build in builds)
    has = f"builds for TensorFlow {', '.join(older)} and" if older else "a build for TensorFlow"
    releases = [build for build in builds if "dev" not in build.version]
    alone = "" if releases == builds else " A nightly's build serves that nightly alone."
    raise ImportError(
        f"{builds[0].owner} has {has} {newest}, but {version} is installed.{alone}\n"
        f"Install a matching TensorFlow ({pip_command((releases or builds)[-1])}) or {REBUILD}."
    )


def _check_is_recent_enough(build: records.PortableBuild, version: str) -> None:
    running, oldest = ([*map(int, text.split(".")[:2])] for text in (version, build.oldest))
    if running < oldest:
        raise ImportError(
            f"{build.owner} needs TensorFlow {build.oldest} or later, but {version} is "
            f'installed.\nUpgrade it (pip install "tensorflow>={build.oldest}").'
        )


def _check_same_abi(build: records.NativeBuild, installed: Installed) -> None:
    version, builder = installed.version, installed.builder()
    if builder != build.builder:
        raise ImportError(
            f"{build.owner} was built for {build.builder}'s TensorFlow {build.version}, but "
            f"{builder}'s {version} is installed, which has another Abseil and protobuf.\n"
            f"Use an environment with {build.builder}'s TensorFlow ({pip_command(build)})."
        )
    cxx_library = "libc++" if "-stdlib=libc++" in installed.compile_flags else "libstdc++"
    if cxx_library != build.cxx_library:
        raise ImportError(
            f"{build.owner} was built with the C++ library {build.cxx_library}, but the installed "
            f"TensorFlow {version} with {cxx_library}.\n"
            f"Install the official TensorFlow ({pip_command(build)}) or {REBUILD}."
        )
    flags = sorted(flag for flag in installed.compile_flags if flag.startswith("-D"))
    if flags != build.abi_flags:
        raise ImportError(
            f"{build.owner} was built with {' '.join(build.abi_flags)}, but the installed "
            f"TensorFlow {version} with {' '.join(flags)}.\n"
            f"Install the official TensorFlow ({pip_command(build)}) or {REBUILD}."
        )
