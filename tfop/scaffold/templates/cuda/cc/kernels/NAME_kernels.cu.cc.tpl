// `bazel test --config=simulated_gpu` runs this kernel with no GPU.

#include <algorithm>
#include <cstdint>

#include "${name}.h"

namespace ${scope} {

constexpr int64_t kThreadsPerBlock = 256;
constexpr int64_t kMaxBlocks = 1 << 16;

template <typename T>
__global__ void SquareKernel(const T* x, T* y, int64_t size) {
  const int64_t first = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = first; i < size; i += threads) y[i] = Square(x[i]);
}

template <typename T>
cudaError_t Launch(const T* x, T* y, int64_t size, cudaStream_t stream) {
  if (size == 0) return cudaSuccess;  // CUDA refuses an empty grid.
  cudaLaunchConfig_t config = {};
  config.gridDim = std::min((size - 1) / kThreadsPerBlock + 1, kMaxBlocks);
  config.blockDim = kThreadsPerBlock;
  config.stream = stream;
  // Unlike <<<...>>>, this returns the launch's error.
  return cudaLaunchKernelEx(&config, SquareKernel<T>, x, y, size);
}

template cudaError_t Launch(const float*, float*, int64_t, cudaStream_t);
template cudaError_t Launch(const double*, double*, int64_t, cudaStream_t);
template cudaError_t Launch(const int32_t*, int32_t*, int64_t, cudaStream_t);
template cudaError_t Launch(const int64_t*, int64_t*, int64_t, cudaStream_t);

}  // namespace ${scope}
