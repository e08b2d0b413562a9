"""Builds what BUILD ships with Bazel, for BUILD files that make cannot read."""

from __future__ import annotations

import os
import shutil

from tfop.base.files import locked
from tfop.base.process import run, words_of
from tfop.environments import bazel
from tfop.environments.isolated_bazel import IsolatedBazel
from tfop.project import Project, versions
from tfop.project.contents import Contents
from tfop.project.settings import Settings
from tfop.wheel import runfiles

# make honours these variables, so Bazel must too.
_OPTION_OF = {"CPPFLAGS": "copt", "CFLAGS": "conlyopt", "CXXFLAGS": "cxxopt", "LDFLAGS": "linkopt"}


def _options(version: str) -> list[str]:
    options = [
        f"--{option}={word}" for name, option in _OPTION_OF.items() for word in words_of(name)
    ]
    if not (os.environ.get("CC") or shutil.which("g++")):
        options.append("--config=manylinux")
    if not versions.serves_native_ops(version):
        options.append("--repo_env=TFOP_ABI=portable")
    return [*options, "--compilation_mode=opt", "--noshow_progress"]


def wheel_contents(project: Project, settings: Settings, reason: str) -> Contents:
    print(f"{reason} So Bazel builds the ops.")
    work = project.state / "pip"
    with locked(work.with_suffix(".lock")):
        launcher = project.venv / "bin/bazel"
        if not launcher.exists():
            launcher = work / "bin/bazel"
            bazel.provide(project, launcher)
        with IsolatedBazel(project, work, launcher) as isolated:
            tensorflow = isolated.tensorflow(settings, "portable")
            build = isolated.command("build", settings, tensorflow)
            run(
                [*build, *_options(tensorflow.identity.version), "//:build_pip_pkg"],
                "Bazel cannot build the ops, as shown above. If they were written for an older "
                "TensorFlow, `tfop port PATH` may mend them.",
                cwd=project.root,
            )
        return runfiles.read(project, runfiles.in_output_base(work / "bazel"))
