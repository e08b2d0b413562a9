#include <algorithm>
#include <cstdint>

#include "time_two.h"

namespace time_two {

// The kernel is bound by memory, and 16-byte accesses use it best.
constexpr int kWideBytes = 16;
constexpr int kThreadsPerBlock = 256;
constexpr int64_t kMaxBlocks = 1 << 16;

// The alignment lets nvcc move a pack with one instruction.
template <typename T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T values[kWidth];
};

template <typename T, int kWidth>
__global__ void TimeTwoKernel(const T* in, T* out, int64_t size) {
  using Wide = Pack<T, kWidth>;
  const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  const int64_t packs = size / kWidth;

  for (int64_t i = thread; i < packs; i += threads) {
    Wide pack = reinterpret_cast<const Wide*>(in)[i];
    for (T& value : pack.values) value = Twice(value);
    reinterpret_cast<Wide*>(out)[i] = pack;
  }
  // The last elements fill no pack.
  const int64_t last = packs * kWidth + thread;
  if (last < size) out[last] = Twice(in[last]);
}

template <typename T, int kWidth>
cudaError_t LaunchWithWidth(const T* in, T* out, int64_t size,
                            cudaStream_t stream) {
  constexpr int64_t kPerBlock = kThreadsPerBlock * kWidth;
  cudaLaunchConfig_t config = {};
  config.gridDim = std::min((size + kPerBlock - 1) / kPerBlock, kMaxBlocks);
  config.blockDim = kThreadsPerBlock;
  config.stream = stream;
  // Unlike <<<...>>>, this returns the launch's error.
  return cudaLaunchKernelEx(&config, TimeTwoKernel<T, kWidth>, in, out, size);
}

inline bool IsWideAligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % kWideBytes == 0;
}

template <typename T>
cudaError_t Launch(const T* in, T* out, int64_t size, cudaStream_t stream) {
  if (size == 0) return cudaSuccess;  // CUDA refuses an empty grid.
  // A slice of a tensor may start anywhere.
  return IsWideAligned(in) && IsWideAligned(out)
             ? LaunchWithWidth<T, kWideBytes / sizeof(T)>(in, out, size, stream)
             : LaunchWithWidth<T, 1>(in, out, size, stream);
}

template cudaError_t Launch(const Half*, Half*, int64_t, cudaStream_t);
template cudaError_t Launch(const BFloat16*, BFloat16*, int64_t, cudaStream_t);
template cudaError_t Launch(const float*, float*, int64_t, cudaStream_t);
template cudaError_t Launch(const double*, double*, int64_t, cudaStream_t);
template cudaError_t Launch(const int32_t*, int32_t*, int64_t, cudaStream_t);
template cudaError_t Launch(const int64_t*, int64_t*, int64_t, cudaStream_t);

}  // namespace time_two
