"""./configure.sh: finds TensorFlow and CUDA, and tells Bazel."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from tfop.environments import bazel
from tfop.environments.cuda import provide as provide_cuda
from tfop.environments.workspace import set_up
from tfop.project import Project
from tfop.project.probes import summary
from tfop.project.settings import choose_settings, named_variables, save

_DEFAULT_STANDARD = "-std=c++17"  # .bazelrc sets this one.
_BUILD = "bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts"


def _set_up_venv(project: Project) -> Path:
    print("The active Python has no TensorFlow, so the ops will build against that of .venv.")
    return set_up(project)


def _next_command(project: Project) -> str:
    if (project.venv / "bin/bazel").exists():
        is_active = shutil.which("bazel") == str(project.venv / "bin/bazel")
        return _BUILD if is_active else f"{project.activation} && {_BUILD}"
    if shutil.which("bazel"):
        return _BUILD
    make = project.make
    return f"{make} setup && {project.activation} && {_BUILD}\nOr, without Bazel: {make} pip_pkg"


def run(project: Project, keep: bool, reset: bool = False) -> None:
    saved = None if reset else project.bazelrc
    settings = choose_settings(saved, lambda: _set_up_venv(project), search_again=not keep)
    with tempfile.TemporaryDirectory() as scratch:
        cuda = provide_cuda(project, settings, Path(scratch, "cuda")) if settings.cuda else None
        tensorflow = project.tensorflow(settings, Path(scratch, "tf"))

    # The name on PATH may be a shim, which picks another Python in another folder.
    settings = replace(settings, python=tensorflow.python)
    options = []
    if tensorflow.std_flag != _DEFAULT_STANDARD:  # A repeated flag would miss Bazel's caches.
        options.append(("build", f"--cxxopt={tensorflow.std_flag}"))
    if tensorflow.user_base:  # Tests run with another HOME.
        options.append(("build", f"--test_env=PYTHONUSERBASE={tensorflow.user_base}"))
    if bazel.major_version(project) >= 8:
        options.append(("common", "--enable_bzlmod"))
    if cuda:
        # What the tool has downloaded may be deleted, and a build then installs it again.
        if not Path(cuda.toolkit).is_relative_to(project.downloads):
            settings = replace(settings, cuda_toolkit=cuda.toolkit)
        options.append(("build", "--config=cuda"))
    save(project.bazelrc, settings, options, named_variables(saved))

    print(summary(tensorflow, cuda))
    if not keep:
        print(f"Wrote {project.bazelrc.name}. Next: {_next_command(project)}")
