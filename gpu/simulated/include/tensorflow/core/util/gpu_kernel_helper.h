// The most used names of TensorFlow's header, which itself needs nvcc.

#ifndef GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_
#define GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_

#include <cuda_runtime.h>

#include <algorithm>

#include "tensorflow/core/framework/op_kernel.h"

#define GPU_1D_KERNEL_LOOP(i, n) \
  for (int i : ::tensorflow::GpuGridRangeX<int>(n))
#define CUDA_1D_KERNEL_LOOP GPU_1D_KERNEL_LOOP

using gpuStream_t = cudaStream_t;
using gpuError_t = cudaError_t;

namespace tensorflow {

template <typename T>
struct SimulatedGridRange {
  SimulatedGridRange begin() const { return *this; }
  T end() const { return count; }
  T operator*() const { return at; }
  void operator++() { at += step; }
  bool operator!=(T end) const { return at < end; }

  int64_t at, step;
  T count;
};

#ifdef TFOP_SIMULATED_GPU
template <typename T>
SimulatedGridRange<T> GpuGridRangeX(T count) {
  return {int64_t{blockIdx.x} * blockDim.x + threadIdx.x,
          int64_t{gridDim.x} * blockDim.x, count};
}

template <typename T, typename U>
T GpuAtomicAdd(T* address, U value) {
  return simulated_gpu::exchange(address, *address + T(value));
}
#endif

template <typename T>
T ldg(const T* address) {
  return *address;
}

struct GpuLaunchConfig {
  int virtual_thread_count = -1, thread_per_block = -1, block_count = -1;
};

template <typename Device, typename... Unused>
GpuLaunchConfig GetGpuLaunchConfig(int count, const Device& device, Unused...) {
  constexpr int kThreads = 1024;
  const int needed = count / kThreads + (count % kThreads > 0);
  return {count, kThreads, std::min(needed, device.getNumGpuMultiProcessors())};
}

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

}  // namespace tensorflow

#endif  // GPU_SIMULATED_INCLUDE_GPU_KERNEL_HELPER_H_
