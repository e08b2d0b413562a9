// What the CPU and the GPU share. It includes no TensorFlow header, so nvcc
// compiles it in seconds.

#ifndef ${guard}
#define ${guard}

#include <cstdint>
#include <type_traits>

#if GOOGLE_CUDA
#include <cuda_runtime.h>
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

namespace ${scope} {

template <typename T>
HOST_DEVICE T Square(T x) {
  if constexpr (std::is_integral_v<T>) {
    // Signed overflow is undefined, and unsigned arithmetic wraps.
    const auto bits = static_cast<std::make_unsigned_t<T>>(x);
    return static_cast<T>(bits * bits);
  } else {
    return x * x;
  }
}

#if GOOGLE_CUDA
// Enqueues y[i] = Square(x[i]) on `stream`, and returns the launch's error.
template <typename T>
cudaError_t Launch(const T* x, T* y, int64_t size, cudaStream_t stream);
#endif

}  // namespace ${scope}

#endif  // ${guard}
