"""Compiles a Triton kernel for NVIDIA's GPUs, with none present. triton_kernel runs this."""

from __future__ import annotations

import dataclasses
import io
import os
import re
import subprocess
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia
from triton.compiler import ASTSource

from gpu.triton import launcher_source
from gpu.triton.errors import Refusal, explain
from gpu.triton.kernel import DIVISOR, POINTER_SIZE, Kernel, run_script
from gpu.triton.launcher_source import Image

TESTED_VERSION = "3.9"
# From 9.0, Triton writes code for one GPU alone, such as sm_90a. This PTX runs on all later ones.
NEWEST_PORTABLE = 89
# Triton appends a pointer to each kernel for each of these.
SCRATCH = ("global_scratch_size", "profile_scratch_size")
WARPS = (1, 2, 4, 8, 16, 32)
# Beyond this, Triton compiles the kernel to a trap, and objects only when it would load it.
TENSOR_MEMORY_COLUMNS = 512
# Each of these fields of the metadata shows a need that the launcher cannot serve.
UNSERVED = {
    "global_scratch_size": "scratch memory, as tl.make_tensor_descriptor does. Use pointers",
    "profile_scratch_size": "the profiler's memory. Remove its instrumentation",
    "instrumentation_mode": "instrumentation. Remove that option",
    "launch_cooperative_grid": "a cooperative launch. Remove that option",
    "launch_pdl": "a programmatic dependent launch. Remove that option",
}


def _choose_ptxas(architecture: int) -> None:
    """Prefers Triton's CUDA 12 assembler, whose code runs on the drivers that TensorFlow does."""
    for name in ("ptxas", "ptxas-blackwell"):
        ptxas = str(Path(nvidia.__file__).with_name("bin") / name)
        usage = subprocess.run([ptxas, "--help"], capture_output=True, text=True).stdout
        if f"'sm_{architecture}'" in usage:
            os.environ.update(TRITON_PTXAS_PATH=ptxas, TRITON_PTXAS_BLACKWELL_PATH=ptxas)
            return
    raise Refusal(
        f"Triton cannot assemble for sm_{architecture}. "
        "Set TF_CUDA_COMPUTE_CAPABILITIES to a list without it, and run ./configure.sh."
    )


def _check_can_launch(kernel: Kernel, compiled: Any) -> None:
    metadata = compiled.metadata
    for field, feature in UNSERVED.items():
        if getattr(metadata, field):
            raise Refusal(f"The launcher cannot serve a kernel that needs {feature}.")
    if (metadata.tmem_size or 0) > TENSOR_MEMORY_COLUMNS:
        raise Refusal(
            f"On {metadata.arch} it needs {metadata.tmem_size} columns of tensor memory, and there "
            f"are {TENSOR_MEMORY_COLUMNS}. Give tl.dot smaller blocks."
        )
    if metadata.num_warps > max(WARPS):  # Warp specialisation adds to the option.
        raise Refusal(f"It needs {metadata.num_warps} warps, which no GPU has. Lower num_warps.")
    entry = compiled.asm["ptx"].partition(".visible .entry")[2].partition(")")[0]
    found = [int(bits) // 8 for bits in re.findall(r"\.param \.[a-z](\d+)", entry)]
    expected = [argument.size for argument in kernel.arguments] + [POINTER_SIZE] * len(SCRATCH)
    if found != expected:
        raise Refusal(
            f"Triton compiled parameters of {found} bytes, where the launcher would pass "
            f"{expected}. Use i32 or i64 in the signature for the one that differs."
        )


def _compile(kernel: Kernel, architecture: int, *, specialised: bool) -> Any:
    types = {argument.name: argument.triton_type for argument in kernel.arguments}
    signature = {name: types.get(name, "constexpr") for name in kernel.function.arg_names}
    hinted = [argument for argument in kernel.arguments if specialised and argument.has_hint]
    hints = {(argument.index,): [["tt.divisibility", DIVISOR]] for argument in hinted}
    _choose_ptxas(architecture)
    try:
        with redirect_stdout(io.StringIO()) as printed:  # A failure prints all of the PTX.
            compiled = triton.compile(
                ASTSource(kernel.function, signature, kernel.constants, hints),
                target=GPUTarget("cuda", architecture, 32),
                options=kernel.options,
            )
    except Exception as error:
        raise Refusal(
            f"Triton cannot compile {kernel.function.__name__} for sm_{architecture}:\n"
            f"{explain(error)}\nMend the kernel, or its signature or constants. If it needs a "
            "newer GPU, give the rule a min_architecture, such as 80."
        ) from None
    print(printed.getvalue(), end="")
    _check_can_launch(kernel, compiled)
    return compiled


def _image(kernel: Kernel, architecture: int, form: str, *, specialised: bool) -> Image:
    compiled = _compile(kernel, architecture, specialised=specialised)
    metadata, ptx = compiled.metadata, compiled.asm["ptx"]
    if form == "ptx":
        kind = "kPtx"
    elif re.search(r"(?m)^\.target sm_\d+a", ptx):
        kind = "kOneGpu"
    else:
        kind = "kGeneration"
    return Image(
        code=ptx.encode() if form == "ptx" else compiled.asm["cubin"],
        ptx=ptx,
        entry=metadata.name,
        kind=kind,
        architecture=architecture,
        specialised=specialised,
        threads=metadata.num_warps * metadata.warp_size,
        shared_bytes=metadata.shared,
    )


def _check_options(options: dict[str, Any]) -> None:
    defaults = {field.name: field.default for field in dataclasses.fields(nvidia.CUDAOptions)}
    for name, value in options.items():
        if name not in defaults or name == "arch":
            raise Refusal(f"Triton has no option {name}. Use one such as num_warps or num_stages.")
        if isinstance(defaults[name], int) and not isinstance(value, int):
            raise Refusal(f"The option {name} is {value!r}. Give it a value like {defaults[name]}.")
    if options.get("num_warps", 1) not in WARPS:
        raise Refusal(f"The option num_warps is {options['num_warps']}. Use one of {WARPS}.")
    if options.get("num_ctas", 1) != 1:
        raise Refusal("The launcher cannot serve clusters of blocks. Remove the option num_ctas.")


def _targets(architectures: list[str], oldest: int) -> list[tuple[int, str]]:
    targets = set()
    for architecture in architectures:
        number = int(re.sub(r"\D", "", architecture))
        if number >= oldest:
            targets.add((number, "cubin"))
        if architecture.startswith("compute_") and oldest <= NEWEST_PORTABLE:
            targets.add((max(oldest, min(number, NEWEST_PORTABLE)), "ptx"))
    if not targets:
        raise Refusal(
            f"No configured GPU is sm_{oldest} or later, as min_architecture asks. Add one to "
            "TF_CUDA_COMPUTE_CAPABILITIES, and run TF_NEED_CUDA=1 ./configure.sh."
        )
    return sorted(targets)


def generate(kernel: Kernel, arguments: list[str]) -> dict[str, str | bytes]:
    oldest, architectures = int(arguments[0]), arguments[1:]
    if not architectures:
        raise Refusal("CUDA is not configured. Run TF_NEED_CUDA=1 ./configure.sh.")
    _check_options(kernel.options)
    os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"  # As nvcc does. Triton warns if it is not set.
    variants = {False, any(argument.has_hint for argument in kernel.arguments)}
    images = [
        _image(kernel, number, form, specialised=specialised)
        for specialised in sorted(variants)
        for number, form in _targets(architectures, oldest)
    ]
    return {
        ".h": launcher_source.header(kernel),
        ".cc": launcher_source.source(kernel, images, oldest, hidden_pointers=len(SCRATCH)),
        ".ptx": "\n".join(dict.fromkeys(image.ptx for image in images)),
    }


if __name__ == "__main__":
    run_script(TESTED_VERSION, generate)
