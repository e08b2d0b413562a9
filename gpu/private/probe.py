"""Finds the CUDA toolkit: probe.py FOLDER.

Bazel and make both build from what it leaves in FOLDER: cuda.json, and symlinks into the
toolkit. It runs in the Python that has TensorFlow, to see that environment's NVIDIA wheels.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

USUAL_FOLDER = Path("/usr/local/cuda")
OLDEST_DEFAULT_ARCHITECTURE = 60
# A distribution's toolkit shares /usr/include with the rest of the system.
SYSTEM_INCLUDE = Path("/usr/include")
CUDA_HEADER = re.compile(
    r"cu(?!rl|ps|rses)|crt$|nv|thrust$|cooperative_groups|sm_|mma\.h|channel_descriptor"
    r"|(builtin|common|device|driver|host|library|math|surface|texture|vector)_"
)


def nvcc_candidates() -> Iterator[Path]:
    if on_path := shutil.which("nvcc"):
        yield Path(on_path)
    for folder in sys.path:
        yield from sorted(Path(folder).glob("nvidia/*/bin/nvcc"), reverse=True)
    yield USUAL_FOLDER / "bin/nvcc"


def is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def find_nvcc() -> Path:
    if toolkit := os.environ.get("CUDA_TOOLKIT_PATH"):
        nvcc = Path(toolkit, "bin/nvcc")
        if not is_program(nvcc):
            sys.exit(
                f"CUDA_TOOLKIT_PATH is {toolkit}, which has no bin/nvcc. Set it to the toolkit's "
                f"top folder, such as {USUAL_FOLDER}, or unset it."
            )
        return nvcc
    return next(filter(is_program, nvcc_candidates()), None) or sys.exit(
        "CUDA is needed, but no nvcc was found: CUDA_TOOLKIT_PATH is not set, and there is none "
        f"on PATH, in the NVIDIA wheels of {sys.executable} or in {USUAL_FOLDER}.\n"
        "Install the CUDA toolkit (see docs/how-to/cuda.md), or build for the CPU with "
        "TF_NEED_CUDA=0."
    )


def ask(nvcc: Path, *arguments: str) -> str:
    try:
        answer = subprocess.run([nvcc.absolute(), *arguments], capture_output=True, text=True)
    except OSError as error:
        sys.exit(f"{nvcc} does not run: {error}. Set CUDA_TOOLKIT_PATH to a working toolkit.")
    return answer.stdout + answer.stderr


def toolkit_folders(nvcc: Path) -> tuple[Path, Path, Path]:
    """Returns the real nvcc, the include folder and the static runtime.

    NVIDIA, pip, conda and Debian each lay a toolkit out differently, and the nvcc on PATH may be
    a script. nvcc itself knows where its parts are.
    """
    plan = ask(nvcc.resolve(), "--dryrun", "-x", "cu", "-c", os.devnull)
    settings = dict(re.findall(r"(?m)^#\$ (\w+)=(.*)$", plan))
    if "_HERE_" not in settings:
        sys.exit(f"{nvcc} does not work. Set CUDA_TOOLKIT_PATH to a working toolkit.\n{plan}")
    real_nvcc = Path(settings["_HERE_"], "nvcc").resolve()
    top = real_nvcc.parent.parent

    def find(name: str, setting: str, fallbacks: list[Path]) -> Path:
        folders = [Path(flag[2:]) for flag in shlex.split(settings.get(setting, ""))] + fallbacks
        return next((f.resolve() for f in folders if (f / name).is_file()), None) or sys.exit(
            f"The CUDA toolkit in {top} has no {name}. Install its runtime and development files "
            "(see docs/how-to/cuda.md), or set CUDA_TOOLKIT_PATH to a complete toolkit."
        )

    include = find("cuda_runtime.h", "INCLUDES", [top / "include", SYSTEM_INCLUDE])
    lib = find("libcudart_static.a", "LIBRARIES", [top / "lib", *Path("/usr/lib").glob("*-gnu")])
    return real_nvcc, include, lib / "libcudart_static.a"


def default_architectures(supported: list[int]) -> list[str]:
    """Chooses machine code for each generation, and PTX from the newest for later GPUs."""
    oldest_of_generation = {
        number // 10: number
        for number in sorted(supported, reverse=True)
        if number >= OLDEST_DEFAULT_ARCHITECTURE
    }
    *older, newest = sorted(oldest_of_generation.values())
    return [*(f"sm_{number}" for number in older), f"compute_{newest}"]


def parse_architectures(text: str, supported: list[int]) -> list[str]:
    """Reads TensorFlow's notation: sm_80 is machine code; compute_80 and 8.0 add PTX."""
    architectures = []
    for word in re.findall(r"[^\s,;]+", text):
        match = re.fullmatch(r"(sm_|compute_)?(\d+)\.?(\d)([af]?)(\+ptx)?", word.lower())
        if not match:
            sys.exit(
                f"TF_CUDA_COMPUTE_CAPABILITIES holds {word!r}, which is not an architecture. "
                "Write a list such as 7.5,8.0 or sm_80,compute_90."
            )
        number = int(match[2] + match[3])
        if number not in supported:
            sys.exit(
                f"TF_CUDA_COMPUTE_CAPABILITIES holds {word}, which this nvcc cannot build. It "
                f"supports {', '.join(str(known / 10) for known in sorted(supported))}. Choose "
                "among those, or set CUDA_TOOLKIT_PATH to another toolkit."
            )
        kind = "sm" if match[1] == "sm_" and not match[5] else "compute"
        architectures.append(f"{kind}_{number}{match[4]}")
    return list(dict.fromkeys(architectures)) or default_architectures(supported)


def gencode_flags(architectures: list[str]) -> list[str]:
    flags = []
    for architecture in architectures:
        number = architecture.partition("_")[2]
        for code in (f"sm_{number}", architecture):
            flags.append(f"-gencode=arch=compute_{number},code={code}")
    return list(dict.fromkeys(flags))


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def link_headers(path: Path, include: Path) -> None:
    for entry in include.iterdir():
        if include != SYSTEM_INCLUDE or CUDA_HEADER.match(entry.name):
            link(path / entry.name, entry)


def main(folder: Path) -> None:
    nvcc, include, cudart = toolkit_folders(find_nvcc())
    version = re.search(r"release (\d+\.\d+)", ask(nvcc, "--version"))
    supported = [int(n) for n in re.findall(r"compute_(\d+)", ask(nvcc, "--list-gpu-arch"))]
    if not version or not supported:
        sys.exit(f"{nvcc} is too old or broken. Set CUDA_TOOLKIT_PATH to CUDA 12 or later.")
    wanted = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES", "")
    architectures = parse_architectures(wanted, supported)

    link(folder / "cuda/bin/nvcc", nvcc)
    link(folder / "cuda/lib/libcudart_static.a", cudart)
    link_headers(folder / "cuda/include", include)
    link_headers(folder / "third_party/gpus/cuda/include", include)
    answer = {
        "version": version[1],
        "toolkit": str(nvcc.parent.parent),
        "architectures": architectures,
        "gencode": gencode_flags(architectures),
        # CUDA 13 moved CUB and Thrust into a folder of their own.
        "includes": ["include", "include/cccl"] if (include / "cccl").is_dir() else ["include"],
        "watch": [str(nvcc), str(cudart)],
    }
    (folder / "cuda.json").write_text(
        json.dumps(answer, indent=2, ensure_ascii=False), "utf-8", "surrogateescape"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
