// Checks the embedded kernel on a GPU, through the op's launcher, and times it
// against a device-to-device copy. It needs no TensorFlow and no Triton.

#include <cstdio>
#include <cstring>
#include <vector>

#include "gpu/check/gpu.h"
#include "launch.h"

namespace triton_add {
namespace {

using gpu_check::Expect;
using gpu_check::ExpectSuccess;

// So many elements on each side of the output must stay as they are.
constexpr int64_t kMargin = 4096;

// `value` is a whole number below 2048, which even Float16 holds exactly.
template <typename T>
T Number(int value) {
  if constexpr (std::is_same_v<T, Float16>) {
    if (value == 0) return {0};
    const int exponent = 31 - __builtin_clz(value);
    const int mantissa = (value << (10 - exponent)) & 1023;
    return {static_cast<uint16_t>((exponent + 15) << 10 | mantissa)};
  } else {
    return value;
  }
}

// The periods are primes, so an index that is off by a power of two shows.
int X(int64_t i) { return i % 1021; }
int Y(int64_t i) { return 1 + i % 997; }

template <typename T>
void Add(cudaStream_t stream, const T* x, const T* y, T* z, int64_t size) {
  const auto status = Launch(stream, x, y, z, size);
  Expect(status.ok(), status.message());
}

// An `offset` of 1 takes the variant for pointers that are not aligned.
template <typename T>
void CheckResult(cudaStream_t stream, int64_t size, int offset, bool in_place) {
  const int64_t start = kMargin + offset;
  std::vector<T> values(start + size + kMargin);
  const size_t bytes = values.size() * sizeof(T);
  const auto upload = [&](int (*value)(int64_t)) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = Number<T>(value(i));
    void* buffer;
    ExpectSuccess(cudaMalloc(&buffer, bytes));
    ExpectSuccess(cudaMemcpyAsync(buffer, values.data(), bytes,
                                  cudaMemcpyHostToDevice, stream));
    ExpectSuccess(cudaStreamSynchronize(stream));
    return static_cast<T*>(buffer);
  };
  T *x = upload(X), *y = upload(Y), *z = in_place ? x : upload(X);
  Add(stream, x + start, y + start, z + start, size);
  ExpectSuccess(
      cudaMemcpyAsync(values.data(), z, bytes, cudaMemcpyDeviceToHost, stream));
  ExpectSuccess(cudaStreamSynchronize(stream));
  for (T* buffer : {x, y, in_place ? nullptr : z}) {
    ExpectSuccess(cudaFree(buffer));
  }

  for (int64_t i = -start; i < size + kMargin; ++i) {
    const int64_t at = start + i;
    const T expected = Number<T>(X(at) + (0 <= i && i < size ? Y(at) : 0));
    if (std::memcmp(&values[at], &expected, sizeof(T)) != 0) {
      std::fprintf(stderr, "element %ld of %ld, %zu bytes each, at offset %d\n",
                   i, size, sizeof(T), offset);
      Expect(false, "wrong result");
    }
  }
}

template <typename T>
void Check(const char* dtype, cudaStream_t stream) {
  for (int64_t size : {0, 1, 17, 511, 1024, 2047, 2048, 2049, 1000003}) {
    for (int offset : {0, 1}) {
      for (bool in_place : {false, true}) {
        CheckResult<T>(stream, size, offset, in_place);
      }
    }
  }
  gpu_check::ReportSpeed<T, 3>(dtype, stream, [&](T** buffers, int64_t size) {
    Add(stream, buffers[0], buffers[1], buffers[2], size);
  });
}

}  // namespace
}  // namespace triton_add

int main() {
  using namespace triton_add;
  const auto [gpu, stream] = gpu_check::OpenGpu();
  Check<Float16>("half", stream);
  Check<float>("float32", stream);
  Check<double>("float64", stream);
  constexpr int64_t kOver32Bits = (int64_t{1} << 31) + 5011;
  if (gpu.totalGlobalMem > 3 * kOver32Bits * sizeof(Float16)) {
    CheckResult<Float16>(stream, kOver32Bits, 0, /*in_place=*/true);
  } else {
    std::puts("Skipped 2^31 elements: this GPU has too little memory.");
  }
  std::printf("Results are right on %s.\n", gpu.name);
  ExpectSuccess(cudaStreamDestroy(stream));
}
