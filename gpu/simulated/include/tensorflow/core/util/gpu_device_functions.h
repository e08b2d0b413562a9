// Stands in for TensorFlow's header of this name, which holds inline PTX.

#ifndef GPU_SIMULATED_INCLUDE_GPU_DEVICE_FUNCTIONS_H_
#define GPU_SIMULATED_INCLUDE_GPU_DEVICE_FUNCTIONS_H_

#pragma GCC system_header

#include <cuda_runtime.h>

#include <algorithm>
#include <complex>

#include "absl/status/status.h"
#include "tensorflow/core/platform/types.h"
#include "unsupported/Eigen/CXX11/Tensor"

using gpuStream_t = cudaStream_t;
using gpuEvent_t = cudaEvent_t;
#define gpuDeviceSynchronize cudaDeviceSynchronize
#define gpuEventCreate cudaEventCreate
#define gpuEventCreateWithFlags cudaEventCreateWithFlags
#define gpuEventDestroy cudaEventDestroy
#define gpuEventDisableTiming cudaEventDisableTiming
#define gpuEventRecord cudaEventRecord
#define gpuEventSynchronize cudaEventSynchronize
#define gpuFree cudaFree

#define TF_RETURN_IF_CUDA_ERROR(result) \
  TF_RETURN_IF_ERROR(::simulated_gpu::as_status(result))
#define TF_OP_REQUIRES_CUDA_SUCCESS(context, result) \
  OP_REQUIRES_OK(context, ::simulated_gpu::as_status(result))

namespace simulated_gpu {

inline absl::Status as_status(cudaError_t error) {
  return error ? absl::InternalError(cudaGetErrorString(error))
               : absl::OkStatus();
}

template <typename T>
struct GridRange {
  GridRange begin() const { return *this; }
  int64_t end() const { return count; }
  T operator*() const { return at; }
  void operator++() { at += step; }
  bool operator!=(int64_t end) const { return at < end; }

  int64_t at, step, count;
};

}  // namespace simulated_gpu

namespace tensorflow {

inline constexpr unsigned kGpuWarpAll = ~0u, kCudaWarpAll = ~0u;

template <typename T>
TFOP_INLINE T GpuLdg(const T* address) {
  return *address;
}

// clang-format off
#define TFOP_RANGE(name, axis) \
  template <typename T> simulated_gpu::GridRange<T> name(T count) { \
    return {int64_t{blockIdx.axis} * blockDim.axis + threadIdx.axis, int64_t{gridDim.axis} * blockDim.axis, int64_t(count)}; \
  }
#define TFOP_SHUFFLE(name, shuffle) \
  template <typename T> T name(unsigned mask, T value, int lane, int width = warpSize) { return shuffle(mask, value, lane, width); }
#define TFOP_UPDATE(name, is_conditional, result) \
  template <typename T, typename U> TFOP_INLINE T name(T* address, U given) { \
    return simulated_gpu::atomically(address, [value = T(given)](T old) { return T(result); }, is_conditional); \
  }
// Each function has a name that starts with Gpu, and an older one with Cuda.
#define TFOP_FUNCTIONS(prefix) \
  TFOP_RANGE(prefix##GridRangeX, x) \
  TFOP_RANGE(prefix##GridRangeY, y) \
  TFOP_RANGE(prefix##GridRangeZ, z) \
  inline unsigned prefix##LaneId() { return simulated_gpu::lane(); } \
  inline void prefix##SyncWarp(unsigned mask = ~0u) { __syncwarp(mask); } \
  inline unsigned prefix##BallotSync(unsigned mask, int vote) { return __ballot_sync(mask, vote); } \
  inline int prefix##AnySync(unsigned mask, int vote) { return __any_sync(mask, vote); } \
  inline int prefix##AllSync(unsigned mask, int vote) { return __all_sync(mask, vote); } \
  TFOP_SHUFFLE(prefix##ShuffleSync, __shfl_sync) \
  TFOP_SHUFFLE(prefix##ShuffleUpSync, __shfl_up_sync) \
  TFOP_SHUFFLE(prefix##ShuffleDownSync, __shfl_down_sync) \
  TFOP_SHUFFLE(prefix##ShuffleXorSync, __shfl_xor_sync) \
  TFOP_UPDATE(prefix##AtomicAdd, false, old + value) \
  TFOP_UPDATE(prefix##AtomicSub, false, old - value) \
  TFOP_UPDATE(prefix##AtomicMul, false, old * value) \
  TFOP_UPDATE(prefix##AtomicDiv, false, old / value) \
  TFOP_UPDATE(prefix##AtomicMax, true, value > old || old != old ? value : old) \
  TFOP_UPDATE(prefix##AtomicMin, true, value < old || old != old ? value : old) \
  namespace detail { \
  template <typename T, typename Update> TFOP_INLINE T prefix##AtomicCasHelper(T* address, Update update) { \
    return simulated_gpu::atomically(address, update, true); \
  } \
  }
TFOP_FUNCTIONS(Gpu)
TFOP_FUNCTIONS(Cuda)
#undef TFOP_RANGE
#undef TFOP_SHUFFLE
#undef TFOP_UPDATE
#undef TFOP_FUNCTIONS
// clang-format on

template <typename T>
TFOP_INLINE T CudaLdg(const T* address) {
  return *address;
}

// A GPU adds the two parts one after the other.
template <typename T, typename U>
TFOP_INLINE std::complex<T> GpuAtomicAdd(std::complex<T>* address, U given) {
  const std::complex<T> value = given;
  T* const parts = reinterpret_cast<T*>(address);
  return {atomicAdd(parts, value.real()), atomicAdd(parts + 1, value.imag())};
}
template <typename T, typename U>
TFOP_INLINE std::complex<T> CudaAtomicAdd(std::complex<T>* address, U value) {
  return GpuAtomicAdd(address, value);
}

template <typename T, typename Value = T>
__global__ void SetToValue(int64_t count, T* to, Value value) {
  for (const int64_t i : GpuGridRangeX(count)) to[i] = static_cast<T>(value);
}
template <typename T>
__global__ void SetZero(int64_t count, T* to) {
  for (const int64_t i : GpuGridRangeX(count)) to[i] = T(0);
}

}  // namespace tensorflow

#endif  // GPU_SIMULATED_INCLUDE_GPU_DEVICE_FUNCTIONS_H_
