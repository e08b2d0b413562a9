"""Builds the shipped packages against each version, with Bazel and the manylinux toolchain."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.environments import compilers
from tfop.environments.cuda import provide as provide_cuda
from tfop.environments.isolated_bazel import IsolatedBazel
from tfop.project import Project
from tfop.project.contents import TENSORFLOW_LIBRARIES, Contents
from tfop.project.settings import Settings
from tfop.project.supported import NATIVE
from tfop.project.versions import is_nightly, serves_native_ops, too_old
from tfop.release.cross_builds import cross_build
from tfop.release.platforms import LINUX, Platform
from tfop.wheel import runfiles

# Without CXX, a TensorFlow on libc++ gets conda-forge's clang, whose libraries are manylinux too.
_QUIET = ("--repo_env=CXX=", "--noshow_progress", "--show_result=0")
_OPTIONS = ("--config=manylinux", *_QUIET)
_IF_ABSENT = "leave it out of TF_VERSIONS or tensorflow-versions"
_NOTHING_RAN = re.compile(r"process(es)?:( \d+ (internal|[a-z ]+ cache hit)[,.])+\n")


def _cuda_12(project: Project) -> str:
    """Takes the toolkit that the user names now, as a configured one may be of any version."""
    if not (named := os.environ.get("CUDA_TOOLKIT_PATH")):
        return str(compilers.install(project, "cuda-12"))
    named = os.path.abspath(os.path.expanduser(named))
    settings = Settings(sys.executable, cuda=True, cuda_toolkit=named)
    with tempfile.TemporaryDirectory() as scratch:
        version = provide_cuda(project, settings, Path(scratch, "cuda")).version
    if not version.startswith("12."):
        raise UserError(
            f"CUDA_TOOLKIT_PATH holds CUDA {version}, but a release uses CUDA 12, as TensorFlow "
            "does. Unset it, and the release installs CUDA 12 itself."
        )
    return named


def _keep(built: Path, folder: Path) -> Path:
    """Copies the runfiles, which the next build overwrites."""
    library = json.loads((built / "tf/identity.json").read_bytes())["library"]
    shutil.rmtree(folder, ignore_errors=True)
    ignore = shutil.ignore_patterns(*TENSORFLOW_LIBRARIES, library)
    shutil.copytree(built, folder, ignore=ignore, copy_function=shutil.copyfile)
    return folder


def build_each(
    project: Project, versions: list[str], python_version: str, work: Path, others: list[Platform]
) -> dict[Platform, list[Contents]]:
    """Builds for Linux and for the `others`. One version is enough if the ops are portable."""
    older = [version for version in versions if not serves_native_ops(version)]
    versions = versions[len(older) :] or NATIVE[:1]
    wanted = project.settings(keep_saved=True, python=sys.executable)
    toolkit = _cuda_12(project) if wanted.cuda else ""
    results: list[Contents] = []
    crossed: dict[Platform, list[Contents]] = {platform: [] for platform in others}
    with IsolatedBazel(project, work) as bazel:
        for number, version in enumerate(versions, 1):
            start = time.monotonic()
            kind = "with CUDA 12" if wanted.cuda else "for the CPU"
            print(f"[{number}/{len(versions)}] Building against TensorFlow {version}, {kind}")
            with bazel.python_with(version, python_version, if_absent=_IF_ABSENT) as python:
                settings = replace(wanted, python=str(python), cuda_toolkit=toolkit)
                build = bazel.command("build", settings, bazel.tensorflow(settings))
                output = run(
                    [*build, *_OPTIONS, "//:build_pip_pkg"],
                    f"The build against TensorFlow {version} fails, so nothing was written. Mend "
                    "the op, or leave that version out of TF_VERSIONS. A release's compiler sees "
                    "no library of this system: take one from cc-packages instead.",
                    cwd=project.root,
                    quiet=True,
                )
                kept = _keep(runfiles.in_output_base(work / "bazel"), work / "builds" / version)
                results.append(runfiles.read(project, kept, python))
                cached = ", nothing to compile" if _NOTHING_RAN.search(output) else ""
                print(f"      {time.monotonic() - start:.0f} s{cached}")
                for platform in others:
                    if results[-1].builds_of("native") and is_nightly(version):
                        continue  # Its C++ library has no cross compiler here.
                    print(f"      And for {platform.name}, on the CPU")
                    command = [*build, *_QUIET, "--cxxopt=-std=c++17"]
                    crossed[platform].append(
                        cross_build(project, command, results[-1], platform, work)
                    )
            if results[0].abi() == "portable":
                print("      The ops are portable, so this build serves every version.")
                break
            if older:
                raise too_old(older[0], "The list of versions")
    return {LINUX: results, **crossed}
