// The arithmetic that the CPU and the GPU share. It includes no TensorFlow
// header, so nvcc compiles it in seconds and it can be tested on its own.

#ifndef TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_H_
#define TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_H_

#include <cstdint>
#include <type_traits>

#if GOOGLE_CUDA
#include <cuda_runtime.h>
#define TIME_TWO_HOST_DEVICE __host__ __device__
#else
#define TIME_TWO_HOST_DEVICE
#endif

namespace time_two {

// Holds the bits of a 16-bit float, which C++17 has no type for.
template <int kMantissaBits>
struct Float16 {
  uint16_t bits;
};
using Half = Float16<10>;
using BFloat16 = Float16<7>;

template <typename T>
TIME_TWO_HOST_DEVICE T Twice(T x) {
  if constexpr (std::is_integral_v<T>) {
    // Signed overflow is undefined, and unsigned arithmetic wraps.
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(x) * 2);
  } else {
    return x + x;
  }
}

// Doubling is exact, so it needs no conversion to float, and it vectorises on
// any CPU: a normal number's exponent grows by one, and a subnormal's bits
// double.
template <int kMantissaBits>
TIME_TWO_HOST_DEVICE Float16<kMantissaBits> Twice(Float16<kMantissaBits> x) {
  constexpr uint16_t kSign = 0x8000;
  constexpr uint16_t kExponentOne = 1 << kMantissaBits;
  constexpr uint16_t kInfinity = kSign - kExponentOne;
  const uint16_t size = x.bits & ~kSign;
  const uint16_t doubled = size + (size < kExponentOne ? size : kExponentOne);
  const uint16_t limit = size > kInfinity ? size : kInfinity;  // Keeps a NaN.
  const uint16_t result = doubled < limit ? doubled : limit;
  return {static_cast<uint16_t>((x.bits & kSign) | result)};
}

#if GOOGLE_CUDA
// Enqueues out[i] = Twice(in[i]) on `stream`, and returns the launch's error.
// `in` and `out` are the same buffer, or do not overlap.
template <typename T>
cudaError_t Launch(const T* in, T* out, int64_t size, cudaStream_t stream);
#endif

}  // namespace time_two

#endif  // TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_H_
