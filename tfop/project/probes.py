"""Runs the probes that Bazel's repository rules run, and keeps their results while they hold."""

from __future__ import annotations

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from tfop.base import system
from tfop.base.errors import UserError
from tfop.base.process import run
from tfop.base.stamp import Stamp
from tfop.project.settings import Settings
from tfop.project.supported import PORTABLE
from tfop.project.toolkits import CudaToolkit, Identity, TensorFlow

NO_NATIVE_OPS_HERE = (
    f"A native op builds only on Linux, and this is {system.NAME}. Write it as a portable op, or "
    "use a container or WSL 2."
)


def _probe(
    script: Path, result: Path, python: str, variables: dict[str, str], *arguments: str
) -> dict[str, Any]:
    folder = result.parent
    sources = [path.read_bytes() for path in sorted(script.parent.glob("*.*"))]
    recipe = [python, variables, arguments, hashlib.sha256(b"".join(sources)).hexdigest()]
    stamp = Stamp(folder / "stamp.json", recipe)
    is_current = stamp.is_current()
    if not is_current:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        run([python, script, folder, *arguments], "", env=variables, quiet=True)
    answer: dict[str, Any] = json.loads(result.read_text())
    if not is_current:
        stamp.write(answer["watch"])
    return answer


def _without_tensorflow(settings: Settings, folder: Path, abi: str) -> TensorFlow:
    """All that a portable op needs."""
    if abi != "portable":
        raise UserError(NO_NATIVE_OPS_HERE)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "portable.json").write_text(json.dumps({"oldest": PORTABLE[0]}))
    return TensorFlow(Identity(PORTABLE[0]), settings.python)


def probe_tensorflow(
    sdk: Path, settings: Settings, folder: Path, abi: str, cache: Path | None
) -> TensorFlow:
    """`cache` keeps TensorFlow's answers, as importing it takes seconds."""
    if not system.IS_LINUX:
        return _without_tensorflow(settings, folder, abi)
    script = sdk / "tf/private/probe.py"
    arguments = [abi, *([str(cache)] if cache else [])]
    answer = _probe(script, folder / "tensorflow.json", settings.python, {}, *arguments)
    return TensorFlow.from_json(answer)


def probe_cuda(sdk: Path, settings: Settings, folder: Path) -> CudaToolkit:
    script = sdk / "gpu/private/probe.py"
    return CudaToolkit(
        **_probe(script, folder / "cuda.json", settings.python, settings.variables())
    )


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
    lines.append(f"CUDA        {cuda.version}, {cuda.toolkit}, for {', '.join(cuda.architectures)}")
    wanted = tensorflow.cuda_major
    if wanted is not None and int(cuda.version.split(".")[0]) != wanted:
        lines.append(
            f"warning: nvcc is CUDA {cuda.version}, but TensorFlow uses CUDA {wanted}, so the "
            "ops may need another driver than TensorFlow does. For a release, set "
            f"CUDA_TOOLKIT_PATH to CUDA {wanted} (see docs/how-to/cuda.md)."
        )
    return "\n".join(lines)
