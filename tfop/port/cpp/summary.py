"""What a BUILD file must know about a source."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from tfop.port.cpp.source import Source

_CUDA_WORDS = ("__global__", "__device__", "__shared__", "<<<", "threadIdx", "blockIdx")
_CUDA_HELPERS = ("GpuLaunchKernel", "CudaLaunchKernel")
_FOR_NVCC_ALONE = r"^(el)?if(def|(defined)?\(?)__(CUDACC|CUDA_ARCH|NVCC|HIPCC)__"
_CUDA_HEADER = r"(cuda(_runtime(_api)?|_fp16)?|cublas(_v2)?|cufft|curand)\.h"
# An include guard, such as X_GPU_H_, asks for nothing.
_ASKS_FOR_CUDA = r"(?i)^(?!ifndef\w*_(CU)?H(PP)?_*$).*(CUDA|GPU|NVCC|ROCM|CPU_ONLY)"


@dataclass(frozen=True)
class Summary:
    ops: list[str]
    has_kernels: bool
    includes: list[str]
    has_main: bool
    is_cuda: bool
    uses_openmp: bool
    includes_cuda: bool
    # It has GPU code or registers a GPU kernel, under no `#if` that asks for CUDA.
    always_needs_cuda: bool


def _is_live(source: Source, at: int) -> bool:
    return not source.is_under(r"^if(0|false)$", at)


def _ops(source: Source) -> list[str]:
    names = []
    for at, closer in sorted(source.calls("REGISTER_OP", "PORTABLE_OP")):
        opener = at + 1
        if source[at] == "PORTABLE_OP":  # The name is in `op::Op<Kernel>("Name")`.
            opener = next((i for i in range(at + 2, closer) if source[i] == "("), opener)
        pieces = [source[i] for i in range(opener + 1, source.partner.get(opener, opener))]
        if pieces and all(piece.startswith('"') for piece in pieces) and _is_live(source, at):
            names.append("".join(piece.strip('"') for piece in pieces))
    return list(dict.fromkeys(names))


def needs_nvcc(source: Source) -> bool:
    """Macros that only name CUDA's words do not count, nor does code that g++ would skip."""
    defined = {macro.name for macro in source.macros}
    return any(
        source[at - 1] != "operator"
        and source[at] not in defined
        and (not source[at].endswith("Idx") or source[at + 1] == ".")  # It may be a plain name.
        and (source[at] in ("<<<", "__global__") or not source.tokens[at].directive)
        and not source.is_under(_FOR_NVCC_ALONE, at)
        and _is_live(source, at)
        for at in source.find(*_CUDA_WORDS, *_CUDA_HELPERS)
    )


def _has_main(source: Source) -> bool:
    return any(
        source[at - 1] in ("int", "auto") and source.enclosing[at] is None and _is_live(source, at)
        for at, _ in source.calls("main")
    )


def _uses_openmp(source: Source) -> bool:
    return (
        any(include.name == "omp.h" for include in source.includes)
        or any(d.name == "pragma" and source[d.first + 2] == "omp" for d in source.directives)
        or any(re.match(r'"\s*omp\b', source[at + 2]) for at in source.find("_Pragma"))
    )


def _cuda_includes(source: Source) -> list[int]:
    return [each.at for each in source.includes if re.fullmatch(_CUDA_HEADER, each.name)]


def _always_needs_cuda(source: Source) -> bool:
    uses = [at for at in source.find("DEVICE_GPU", "__global__") if not source.tokens[at].directive]
    # A macro that registers a GPU kernel counts where it is used.
    for macro in (each for each in source.macros if "DEVICE_GPU" in source.words(each.body)):
        uses += [at for at in source.find(macro.name) if at > macro.body.last][:1]
    return any(
        _is_live(source, at)
        and not any(re.search(_ASKS_FOR_CUDA, each.choice) for each in source.branch_of(at).chain())
        for at in (*uses, *_cuda_includes(source))
    )


def summarize(source: bytes) -> Summary:
    parsed = Source(Path(), source)
    return Summary(
        ops=_ops(parsed),
        has_kernels=parsed.has("REGISTER_KERNEL_BUILDER", "REGISTER_XLA_OP", "PORTABLE_OP"),
        includes=[include.name for include in parsed.includes],
        has_main=_has_main(parsed),
        is_cuda=needs_nvcc(parsed),
        uses_openmp=_uses_openmp(parsed),
        includes_cuda=bool(_cuda_includes(parsed)),
        always_needs_cuda=_always_needs_cuda(parsed),
    )
