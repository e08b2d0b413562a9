"""SYCL, which is gone, and CUDA's vector types, whose names TensorFlow took for its own."""

from __future__ import annotations

from tfop.port.cpp.changes import Advice, Change, Findings, before, replace
from tfop.port.cpp.names import Names
from tfop.port.cpp.rules.element_types import ACCESSORS
from tfop.port.cpp.source import Source
from tfop.port.cpp.summary import needs_nvcc

_VECTORS = ("int2", "int4", "uint2", "uint4")
_CUDA_HEADERS = ("cuda.h", "cuda_runtime.h", "vector_types.h", "gpu_kernel_helper.h")
_FOR_SYCL_ALONE = r"^(el)?if(def|(defined)?\(?)TENSORFLOW_USE_SYCL\)?$"


def sycl_kernels(names: Names) -> Findings:
    source = names.source
    for at in source.find("DEVICE_SYCL"):
        if source.is_under(_FOR_SYCL_ALONE, at) or not names.is_tensorflows(at):
            continue
        opener = source.enclosing[at]
        while opener is not None and source[opener - 1] != "REGISTER_KERNEL_BUILDER":
            opener = source.enclosing[opener]
        if opener in source.partner and opener is not None:
            last = source.partner[opener]
            last += source[last + 1] == ";" and source.are_together(last, last + 1)
            if all(source.are_together(at, other) for other in range(opener, last)):
                yield Change(replace(source, opener - 1, last, ""))
                continue
        yield Advice(at, "DEVICE_SYCL is gone, and nothing replaces it. Remove this use.")


def _is_for_cuda(source: Source) -> bool:
    return (
        bool({".cu", ".cuh"} & set(source.path.suffixes))
        or any(include.name.rpartition("/")[2] in _CUDA_HEADERS for include in source.includes)
        or needs_nvcc(source)
    )


def _may_be_pasted(names: Names, at: int) -> bool:
    source = names.source
    opener = source.enclosing[at]
    return (
        opener is not None
        and source[at - 1] in ("(", ",")
        and source[at + 1] in (")", ",")
        and any(
            "##" in home.words(macro.body)
            for home, macro in names.macros.get(source[opener - 1], [])
        )
    )


def cuda_vectors(names: Names) -> Findings:
    source = names.source
    if not source.has(*_VECTORS) or not _is_for_cuda(source):
        return
    for at in source.find(*_VECTORS):
        # A macro may be used in another namespace than that of its definition.
        is_hidden = names.sees_tensorflow(at) or source.tokens[at].directive
        is_element = source[at - 1] == "<" and source[at - 2] in ACCESSORS
        if not is_hidden or is_element or source[at - 1] in ("::", ".", "->"):
            continue
        if names.defines(source[at]) or names.declaration(at):
            continue
        if _may_be_pasted(names, at):
            name = source[at]
            yield Advice(at, f"TensorFlow has its own {name}. Make the macro use ::{name}.")
        else:
            yield Change(before(source, at, "::"))
