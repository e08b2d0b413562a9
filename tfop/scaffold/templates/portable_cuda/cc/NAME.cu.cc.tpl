// docs/how-to/cuda.md shows how to launch a kernel of your own.

#include "${name}.h"

#include "portable/gpu.h"

namespace ${scope} {

template <typename T>
void Kernel::compute_gpu(op::GpuContext& gpu, op::Input<T> x,
                         op::Output<T> y) const {
  // transform launches on the framework's stream, with vector loads.
  gpu.transform(y, Square(), x);
}

PORTABLE_GPU_KERNEL(kOp);

}  // namespace ${scope}
