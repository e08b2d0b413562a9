"""Finds the CUDA toolkit that fits TensorFlow.

Bazel and make both build from what it leaves in a folder: cuda.json, and symlinks into the
toolkit. If the machine lacks something, cuda.json says what, and the tool runs this again once it
has installed that. It runs in the Python that has TensorFlow, to see that environment's packages.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

USUAL_FOLDER = Path("/usr/local/cuda")
USUAL_MAJOR = 12
COMPILE = Path(__file__).with_name("nvcc.py")
OLDEST_DEFAULT_ARCHITECTURE = 60
# A distribution's toolkit shares /usr/include with the rest of the system.
SYSTEM_INCLUDE = Path("/usr/include")
CUDA_HEADER = re.compile(
    r"cu(?!rl|ps|rses)|crt$|nv|thrust$|cooperative_groups|sm_|mma\.h|channel_descriptor"
    r"|(builtin|common|device|driver|host|library|math|surface|texture|vector)_"
)


def tensorflows_cuda() -> int | None:
    """Returns the major version, or None with no TensorFlow. Importing that would take seconds."""
    spec = importlib.util.find_spec("tensorflow")
    if not spec or not spec.origin:
        return None
    package = Path(spec.origin).parent
    # Recent releases leave CUDA out of their build info, but still require its runtime.
    files = [package / "python/platform/build_info.py"]
    for name in ("tensorflow-*", "tensorflow_cpu-*", "tf_nightly*"):
        files += package.parent.glob(f"{name}.dist-info/METADATA")
    text = "".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
    found = re.search(r"(?:'cuda_version', '|nvidia-cuda-runtime(?:-cu|\S*?[>=~]=))(\d+)", text)
    return int(found[1]) if found else USUAL_MAJOR


def nvcc_candidates() -> Iterator[Path]:
    if on_path := shutil.which("nvcc"):
        yield Path(on_path)
    for folder in sys.path:
        yield from sorted(Path(folder).glob("nvidia/*/bin/nvcc"), reverse=True)
    yield USUAL_FOLDER / "bin/nvcc"


def is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def version_of(nvcc: Path) -> str:
    """Returns one such as 12.9, or nothing if it does not tell."""
    with suppress(SystemExit):
        if found := re.search(r"release (\d+\.\d+)", ask(nvcc, "--version")):
            return found[1]
    return ""


def find_nvcc(major: int | None) -> Path | None:
    """One that the author names is taken, whatever its version."""
    if toolkit := os.environ.get("CUDA_TOOLKIT_PATH"):
        nvcc = Path(toolkit, "bin/nvcc")
        if not is_program(nvcc):
            sys.exit(
                f"CUDA_TOOLKIT_PATH is {toolkit}, which has no bin/nvcc. Set it to the toolkit's "
                f"top folder, such as {USUAL_FOLDER}, or unset it."
            )
        return nvcc
    for nvcc in filter(is_program, nvcc_candidates()):
        found = int(version_of(nvcc).partition(".")[0] or 0)
        if found == major or (major is None and found >= USUAL_MAJOR):
            return nvcc
    return None


def takes_the_machines_compiler(nvcc: Path) -> bool:
    """An nvcc refuses a newer g++ than it knows, and clashes with a newer glibc's headers."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-I", COMPILE, "--nvcc", nvcc, "--compiler", "c++"]
        trial = [*command, "--nvcc-flag=-ptx", os.devnull, Path(scratch, "trial")]
        return subprocess.run(list(map(str, trial)), capture_output=True).returncode == 0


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


def describe(folder: Path, provided: Path | None, spare_compiler: Path | None) -> dict[str, Any]:
    wanted_major = tensorflows_cuda()
    answer: dict[str, Any] = {"wanted_major": wanted_major or USUAL_MAJOR, "watch": [str(COMPILE)]}
    if not (found := provided or find_nvcc(wanted_major)):
        return answer | {"lacks": "toolkit"}
    nvcc, include, cudart = toolkit_folders(found)
    version = version_of(nvcc)
    supported = [int(n) for n in re.findall(r"compute_(\d+)", ask(nvcc, "--list-gpu-arch"))]
    if not version or not supported:
        sys.exit(f"{nvcc} is too old or broken. Set CUDA_TOOLKIT_PATH to CUDA 12 or later.")
    wanted = os.environ.get("TF_CUDA_COMPUTE_CAPABILITIES", "")
    architectures = parse_architectures(wanted, supported)
    if not spare_compiler and not takes_the_machines_compiler(nvcc):
        return answer | {"lacks": "compiler"}

    link(folder / "cuda/bin/nvcc", nvcc)
    link(folder / "cuda/lib/libcudart_static.a", cudart)
    link_headers(folder / "cuda/include", include)
    link_headers(folder / "third_party/gpus/cuda/include", include)
    options = [f"--spare-compiler={spare_compiler}"] if spare_compiler else []
    fits = wanted_major in (None, int(version.partition(".")[0]))
    if not fits:
        options.append(f"--tensorflow-cuda={wanted_major}")
    return answer | {
        "lacks": "",
        "version": version,
        "fits": fits,
        "toolkit": str(nvcc.parent.parent),
        "architectures": architectures,
        "gencode": gencode_flags(architectures),
        "options": options,
        # CUDA 13 moved CUB and Thrust into a folder of their own.
        "includes": ["include", "include/cccl"] if (include / "cccl").is_dir() else ["include"],
        "watch": [str(each) for each in (COMPILE, nvcc, cudart, spare_compiler) if each],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nvcc", type=Path, help="one that the tool has installed")
    parser.add_argument("--spare-compiler", type=Path, help="one that nvcc takes")
    args = parser.parse_args()
    answer = describe(args.folder, args.nvcc, args.spare_compiler)
    (args.folder / "cuda.json").write_text(
        json.dumps(answer, indent=2, ensure_ascii=False), "utf-8", "surrogateescape"
    )


if __name__ == "__main__":
    main()
