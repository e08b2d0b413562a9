// The one header that a portable op's CUDA source includes, beside the header
// with its struct. docs/how-to/cuda.md describes it.
//
//   template <typename T>
//   __global__ void ScaleKernel(op::Input<T> x, T factor, op::Output<T> y) {
//     for (int64_t i : op::grid_range(y.size())) y[i] = x[i] * factor;
//   }
//
//   template <typename T>
//   void Scale::compute_gpu(op::GpuContext& gpu, op::Input<T> x,
//                           op::Output<T> y) const {
//     gpu.launch(ScaleKernel<T>, op::grid_for(y.size()), x, factor, y);
//   }
//
//   PORTABLE_GPU_KERNEL(kScale);

#ifndef PORTABLE_GPU_H_
#define PORTABLE_GPU_H_

#if !defined(__CUDACC__) && !defined(TFOP_SIMULATED_GPU)
#error \
    "portable/gpu.h is for a CUDA source. List this file in cuda_srcs, and name it .cu.cc."
#endif

#include <cuda_runtime.h>

// Reading a struct's signature names functions that are never called.
#ifdef __CUDACC__
#pragma nv_diag_suppress 177
#endif

// IWYU pragma: begin_exports
#include "portable/gpu_failure.h"
#include "portable/gpu_floats.h"
#include "portable/gpu_indexing.h"
#include "portable/gpu_lists.h"
#include "portable/op.h"
#include "portable/private/gpu_binding.h"
#include "portable/private/gpu_transform.h"
// IWYU pragma: end_exports

namespace portable {
namespace internal::cuda {

inline void check_launch(cudaError_t error) {
  if (error) fail_to_launch(error, cudaGetErrorString(error));
}

// Each call asks for all there is, so that two at once cannot undo each other.
template <typename Kernel>
void allow_shared_bytes(Kernel* kernel, int64_t bytes,
                        const GpuDevice& device) {
  cudaFuncAttributes attributes;
  check_launch(cudaFuncGetAttributes(&attributes, kernel));
  const int64_t most =
      device.shared_bytes_per_block - attributes.sharedSizeBytes;
  check<ResourceExhausted>(bytes <= most, "The op's kernel asks for ", bytes,
                           " bytes of dynamic shared memory, but this GPU has ",
                           most, " for it.");
  check_launch(cudaFuncSetAttribute(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
}

}  // namespace internal::cuda

template <typename... Parameters, typename... Arguments>
void GpuContext::launch(void (*kernel)(Parameters...), const Grid& grid,
                        const Arguments&... arguments) const {
  namespace cuda = internal::cuda;
  constexpr int64_t kBytesWithNoOptIn = 48 << 10;
  if (!cuda::check_grid(grid)) return;
  if (grid.shared_bytes > kBytesWithNoOptIn) {
    cuda::allow_shared_bytes(kernel, grid.shared_bytes, device());
  }
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid.blocks.x, grid.blocks.y, grid.blocks.z);
  config.blockDim = dim3(grid.threads.x, grid.threads.y, grid.threads.z);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream_;
  cuda::check_launch(
      cudaLaunchKernelEx(&config, kernel, cuda::staged(*this, arguments)...));
}

// A launch with <<<...>>> returns nothing, and leaves its error with the
// thread. One that an earlier call has left must not fail this one.
template <typename Compute>
void GpuContext::run(const Compute& compute) {
  cudaGetLastError();
  compute();
  internal::cuda::check_launch(cudaGetLastError());
  throw_if_a_kernel_failed();
}

}  // namespace portable

#endif  // PORTABLE_GPU_H_
