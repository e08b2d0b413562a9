// Checks of the CUDA kernel's results, for a real GPU and a simulated one.

#ifndef TENSORFLOW_TIME_TWO_CC_TESTS_KERNEL_CHECKS_H_
#define TENSORFLOW_TIME_TWO_CC_TESTS_KERNEL_CHECKS_H_

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <type_traits>
#include <vector>

#include "../kernels/time_two.h"

#if __has_include("gpu/check/gpu.h")
#include "gpu/check/gpu.h"
#else  // A plain nvcc in tfop's repository has no include path.
#include "../../../gpu/check/gpu.h"
#endif

namespace time_two {

using gpu_check::Expect;
using gpu_check::ExpectSuccess;

// Each value differs from its neighbours. Many of the integers overflow.
template <typename T>
T Sample(int64_t i) {
  const uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(static_cast<int32_t>(bits >> 32)) / 1024;
  } else {
    return {static_cast<uint16_t>(bits >> 48)};
  }
}

// Runs the kernel on `size` elements, `offset` elements into their buffers.
// The op's Python test checks Twice itself against NumPy.
template <typename T>
void CheckResult(int64_t size, int64_t offset, bool in_place,
                 cudaStream_t stream) {
  const size_t bytes = (offset + size) * sizeof(T);
  std::vector<T> values(offset + size);
  for (int64_t i = 0; i < offset + size; ++i) values[i] = Sample<T>(i);

  T *in, *other;
  for (T** buffer : {&in, &other}) {
    ExpectSuccess(cudaMalloc(buffer, bytes));
    ExpectSuccess(cudaMemcpyAsync(*buffer, values.data(), bytes,
                                  cudaMemcpyHostToDevice, stream));
  }
  T* out = in_place ? in : other;
  ExpectSuccess(Launch<T>(in + offset, out + offset, size, stream));
  ExpectSuccess(cudaMemcpyAsync(values.data(), out, bytes,
                                cudaMemcpyDeviceToHost, stream));
  ExpectSuccess(cudaStreamSynchronize(stream));
  ExpectSuccess(cudaFree(in));
  ExpectSuccess(cudaFree(other));

  for (int64_t i = 0; i < offset + size; ++i) {
    const T expected = i < offset ? Sample<T>(i) : Twice(Sample<T>(i));
    if (std::memcmp(&values[i], &expected, sizeof(T)) != 0) {
      std::fprintf(stderr,
                   "element %ld of %ld, %zu bytes each, at offset %ld\n",
                   i - offset, size, sizeof(T), offset);
      Expect(false, "wrong result");
    }
  }
}

template <typename... Types>
void CheckTypes(cudaStream_t stream) {
  for (int64_t size : {0, 1, 3, 7, 8, 9, 1023, 2048, 2049, 100003}) {
    for (int64_t offset : {0, 1}) {
      for (bool in_place : {false, true}) {
        (CheckResult<Types>(size, offset, in_place, stream), ...);
      }
    }
  }
}

inline void CheckResults(cudaStream_t stream) {
  CheckTypes<Half, BFloat16, float, double, int32_t, int64_t>(stream);
  // This size has more packs than the largest grid has threads.
  CheckResult<double>((1 << 25) + 5, 0, false, stream);
}

}  // namespace time_two

#endif  // TENSORFLOW_TIME_TWO_CC_TESTS_KERNEL_CHECKS_H_
