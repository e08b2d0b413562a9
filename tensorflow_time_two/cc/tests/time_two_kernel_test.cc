// Runs the CUDA kernel's source on the simulated GPU, under sanitizers.

#include "kernel_checks.h"

namespace {

cudaStream_t last_stream = nullptr;
cudaError_t launch_error = cudaSuccess;

int OnLaunch(const cudaLaunchConfig_t& config,
             const simulated_gpu::MachineCode*) {
  last_stream = config.stream;
  return launch_error;
}

}  // namespace

int main() {
  using namespace time_two;
  simulated_gpu::tfop_simulated_controls()->on_launch = OnLaunch;
  cudaStream_t stream;
  ExpectSuccess(cudaStreamCreate(&stream));

  float value = 1;
  ExpectSuccess(Launch(&value, &value, 1, stream));
  Expect(value == 2, "the kernel doubles");
  Expect(last_stream == stream, "the kernel runs on the given stream");
  CheckResults(stream);

  launch_error = cudaErrorNoKernelImageForDevice;
  Expect(Launch(&value, &value, 1, stream) == launch_error,
         "a failed launch is reported");
  ExpectSuccess(cudaStreamDestroy(stream));
}
