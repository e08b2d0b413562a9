// Checks the kernel on a GPU, and times it against a device-to-device copy.
// It needs no TensorFlow; docs/cuda.md has the commands.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "kernel_checks.h"

namespace time_two {
namespace {

constexpr size_t kBytes = size_t{1} << 29;  // Far more than any GPU's cache.
constexpr int kRounds = 21;
constexpr double kTargetShareOfCopy = 0.9;

template <typename Enqueue>
double MedianGigabytesPerSecond(cudaStream_t stream, Enqueue enqueue) {
  cudaEvent_t start, stop;
  ExpectSuccess(cudaEventCreate(&start));
  ExpectSuccess(cudaEventCreate(&stop));
  std::vector<float> milliseconds(kRounds);
  for (float& elapsed : milliseconds) {
    ExpectSuccess(enqueue());  // Keeps the GPU busy while the rest is enqueued.
    ExpectSuccess(cudaEventRecord(start, stream));
    ExpectSuccess(enqueue());
    ExpectSuccess(cudaEventRecord(stop, stream));
    ExpectSuccess(cudaEventSynchronize(stop));
    ExpectSuccess(cudaEventElapsedTime(&elapsed, start, stop));
  }
  ExpectSuccess(cudaEventDestroy(start));
  ExpectSuccess(cudaEventDestroy(stop));
  std::sort(milliseconds.begin(), milliseconds.end());
  return 2 * kBytes / 1e6 / milliseconds[kRounds / 2];  // Read and written.
}

template <typename T>
void ReportSpeed(const char* dtype, cudaStream_t stream) {
  T *in, *out;
  ExpectSuccess(cudaMalloc(&in, kBytes));
  ExpectSuccess(cudaMalloc(&out, kBytes));
  ExpectSuccess(cudaMemsetAsync(in, 1, kBytes, stream));
  const double copy = MedianGigabytesPerSecond(stream, [&] {
    return cudaMemcpyAsync(out, in, kBytes, cudaMemcpyDeviceToDevice, stream);
  });
  const double kernel = MedianGigabytesPerSecond(
      stream, [&] { return Launch<T>(in, out, kBytes / sizeof(T), stream); });
  std::printf("%-8s kernel %5.0f GB/s, copy %5.0f GB/s: %3.0f%%%s\n", dtype,
              kernel, copy, 100 * kernel / copy,
              kernel < kTargetShareOfCopy * copy ? ", below the target" : "");
  ExpectSuccess(cudaFree(in));
  ExpectSuccess(cudaFree(out));
}

}  // namespace
}  // namespace time_two

int main() {
  using namespace time_two;
  cudaDeviceProp gpu;
  if (const cudaError_t error = cudaGetDeviceProperties(&gpu, 0)) {
    std::fprintf(
        stderr,
        "This program needs an NVIDIA GPU and its driver. CUDA says: %s\n",
        cudaGetErrorString(error));
    return 2;
  }
  cudaStream_t stream;
  // As TensorFlow's, this stream does not wait for the default one.
  ExpectSuccess(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  CheckResults(stream);
  constexpr int64_t kOver32Bits = (int64_t{1} << 31) + 11;
  if (gpu.totalGlobalMem > 3 * kOver32Bits * sizeof(Half)) {
    CheckResult<Half>(kOver32Bits, 0, false, stream);
  } else {
    std::puts("Skipped 2^31 elements: this GPU has too little memory.");
  }
  std::printf("Results are right on %s.\n", gpu.name);

  ReportSpeed<Half>("half", stream);
  ReportSpeed<BFloat16>("bfloat16", stream);
  ReportSpeed<float>("float32", stream);
  ReportSpeed<double>("float64", stream);
  ReportSpeed<int32_t>("int32", stream);
  ReportSpeed<int64_t>("int64", stream);
  ExpectSuccess(cudaStreamDestroy(stream));
}
