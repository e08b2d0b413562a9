"""./configure.sh: finds TensorFlow and CUDA, and tells Bazel."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from tfop.bootstrap import bazel, set_up
from tfop.paths import BAZELRC, VENV
from tfop.probes import probe_cuda, probe_tensorflow, summary
from tfop.settings import choose_settings, save

_DEFAULT_STANDARD = "-std=c++17"  # As in .bazelrc.
_BUILD = "bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts"


def _set_up_venv() -> Path:
    print("The active Python has no TensorFlow, so the ops will build against that of .venv.")
    return set_up()


def _next_command() -> str:
    if (VENV / "bin/bazel").exists():
        is_active = shutil.which("bazel") == str(VENV / "bin/bazel")
        return _BUILD if is_active else f"source .venv/bin/activate && {_BUILD}"
    if shutil.which("bazel"):
        return _BUILD
    return f"make setup && source .venv/bin/activate && {_BUILD}\nOr, without Bazel: make pip_pkg"


def configure(*, keep_saved: bool) -> None:
    settings = choose_settings(keep_saved=keep_saved, python=_set_up_venv)
    with tempfile.TemporaryDirectory() as scratch:
        cuda = probe_cuda(settings, Path(scratch, "cuda")) if settings.cuda else None
        tensorflow = probe_tensorflow(settings, Path(scratch, "tf"))

    # The name on PATH may be a shim, which picks another Python in another folder.
    settings = replace(settings, python=tensorflow["python"])
    options = []
    if tensorflow["std_flag"] != _DEFAULT_STANDARD:  # A repeated flag would miss Bazel's caches.
        options.append(("build", f"--cxxopt={tensorflow['std_flag']}"))
    if tensorflow["user_base"]:  # Tests run with another HOME.
        options.append(("build", f"--test_env=PYTHONUSERBASE={tensorflow['user_base']}"))
    if bazel.major_version() >= 8:
        options.append(("common", "--enable_bzlmod"))
    if cuda:
        settings = replace(settings, cuda_toolkit=cuda["toolkit"])
        options.append(("build", "--config=cuda"))
    save(settings, options)

    print(summary(tensorflow, cuda))
    if not keep_saved:
        print(f"Wrote {BAZELRC.name}. Next: {_next_command()}")
