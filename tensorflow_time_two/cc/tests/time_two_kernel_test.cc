// Runs the CUDA kernel's source on the host, through gpu/host/cuda_runtime.h.

#include "kernel_checks.h"

int main() {
  using namespace time_two;
  cudaStream_t stream;
  ExpectSuccess(cudaStreamCreate(&stream));

  float value = 1;
  ExpectSuccess(Launch(&value, &value, 1, stream));
  Expect(value == 2, "the kernel doubles");
  Expect(stream->launches == 1, "the kernel runs on the given stream");

  host_cuda::next_launch_error = cudaErrorNoKernelImageForDevice;
  Expect(Launch(&value, &value, 1, stream) == cudaErrorNoKernelImageForDevice,
         "a failed launch is reported");

  CheckResults(stream);
  ExpectSuccess(cudaStreamDestroy(stream));
}
