// TensorFlow's own header serves, but for its launch. That passes the kernel as
// a void*, and the simulated GPU needs its type.

#ifndef GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_
#define GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_

#pragma GCC system_header

#include <cuda_runtime.h>

// It is never defined. TensorFlow's launch names it, and is never used.
template <typename Void, typename... Rest>
std::enable_if_t<std::is_void_v<Void>, cudaError_t> TfopUntypedLaunch(Void*,
                                                                      Rest...);

#define cudaLaunchKernel TfopUntypedLaunch
#define GpuLaunchKernel ReplacedGpuLaunchKernel
#define CudaLaunchKernel ReplacedCudaLaunchKernel
#include_next "tensorflow/core/util/gpu_kernel_helper.h"
#undef cudaLaunchKernel
#undef GpuLaunchKernel
#undef CudaLaunchKernel

namespace tensorflow {

template <typename... Parameters, typename... Arguments>
absl::Status GpuLaunchKernel(void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, size_t shared_bytes,
                             cudaStream_t stream, Arguments... arguments) {
  if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z) {
    return absl::OkStatus();
  }
  const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream};
  const cudaError_t error = cudaLaunchKernelEx(&config, kernel, arguments...);
  return error ? absl::InternalError(cudaGetErrorString(error))
               : absl::OkStatus();
}

template <typename... Arguments>
absl::Status CudaLaunchKernel(Arguments... arguments) {
  return GpuLaunchKernel(arguments...);
}

}  // namespace tensorflow

#endif  // GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_
