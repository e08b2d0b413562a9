// Checks the kernel on a GPU, and times it against a device-to-device copy.
// It needs no TensorFlow; the README of this package has the commands.

#include <cstdio>

#include "kernel_checks.h"

namespace time_two {
namespace {

template <typename T>
void ReportSpeed(const char* dtype, cudaStream_t stream) {
  gpu_check::ReportSpeed<T, 2>(dtype, stream, [&](T** buffers, int64_t size) {
    ExpectSuccess(Launch<T>(buffers[0], buffers[1], size, stream));
  });
}

}  // namespace
}  // namespace time_two

int main() {
  using namespace time_two;
  const auto [gpu, stream] = gpu_check::OpenGpu();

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
