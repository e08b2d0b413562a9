"""CUDA rules and conditions."""

load(
    "%{rules}",
    _cuda_library = "cuda_library",
    _if_cuda = "if_cuda",
    _if_cuda_is_configured = "if_cuda_is_configured",
)

cuda_library = _cuda_library
if_cuda = _if_cuda
if_cuda_is_configured = _if_cuda_is_configured
