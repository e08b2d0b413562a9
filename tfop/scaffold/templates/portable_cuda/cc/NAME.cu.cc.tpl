// nvcc compiles each compute_gpu here. To launch a kernel of your own, move
// that function's body to this file, as docs/how-to/cuda.md shows.

#include "${name}.h"

#include "portable/gpu.h"

PORTABLE_GPU_KERNEL(${scope}::kBackward);
PORTABLE_GPU_KERNEL(${scope}::kForward);
