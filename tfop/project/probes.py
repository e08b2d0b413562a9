"""Runs the probes that Bazel's repository rules run. Each lays out its answer in a new folder."""

from __future__ import annotations

import json
from pathlib import Path

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.project.settings import Settings
from tfop.project.supported import PORTABLE
from tfop.project.toolkits import CudaToolkit, Identity, TensorFlow


def without_tensorflow(python: str, folder: Path) -> TensorFlow:
    """Stands for every supported version, which is all that a portable op needs to build."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "portable.json").write_text(json.dumps({"oldest": PORTABLE[0]}))
    answer = {"identity": vars(Identity(PORTABLE[0])), "python": python}
    (folder / "tensorflow.json").write_text(json.dumps(answer))
    return TensorFlow.read(folder)


def probe_tensorflow(
    sdk: Path, settings: Settings, folder: Path, abi: str, cache: Path | None
) -> TensorFlow:
    """`cache` keeps TensorFlow's answers, as importing it takes seconds."""
    if not system.IS_LINUX:
        if abi != "portable":
            raise UserError(
                f"A native op builds only on Linux, and this is {system.NAME}. Write it as a "
                "portable op, or use a container or WSL 2."
            )
        return without_tensorflow(settings.python, folder)
    folder.mkdir(parents=True, exist_ok=True)
    script = sdk / "tf/private/probe.py"
    run([settings.python, script, folder, abi, cache or ""], "", quiet=True)
    return TensorFlow.read(folder)


def probe_cuda(sdk: Path, settings: Settings, folder: Path, *options: str) -> CudaToolkit:
    folder.mkdir(parents=True, exist_ok=True)
    script = sdk / "gpu/private/probe.py"
    run([settings.python, script, folder, *options], "", env=settings.variables(), quiet=True)
    return CudaToolkit.read(folder)


def summary(tensorflow: TensorFlow, cuda: CudaToolkit | None, is_simulated: bool = False) -> str:
    identity = tensorflow.identity
    lines = [
        f"Python      {tensorflow.python_version}, {tensorflow.python}",
        f"TensorFlow  {identity.version}, from the package {identity.distribution}",
    ]
    if tensorflow.uses_libcxx:
        standard = tensorflow.std_flag
        lines.append(
            f"C++         libc++ and {standard}; the build installs clang unless CXX serves"
        )
    if tensorflow.refusal:
        lines.append(f"warning: {tensorflow.refusal}")
    if cuda is None:
        state = "simulated" if is_simulated else "off; TF_NEED_CUDA=1 turns it on"
        return "\n".join([*lines, f"CUDA        {state}"])
    if cuda.lacks:
        return "\n".join([*lines, f"CUDA        the first build installs a {cuda.lacks} for it"])
    lines.append(f"CUDA        {cuda.version}, {cuda.toolkit}, for {', '.join(cuda.architectures)}")
    if not cuda.fits:
        lines.append(
            f"warning: nvcc is CUDA {cuda.version}, but TensorFlow uses CUDA {cuda.wanted_major}. "
            "So native ops do not build, and portable ones may need another driver than "
            "TensorFlow does. Without CUDA_TOOLKIT_PATH, the tool provides the right one."
        )
    return "\n".join(lines)
