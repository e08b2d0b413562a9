// Opens a GPU, and times a kernel on it against a device-to-device copy.

#ifndef GPU_CHECK_GPU_H_
#define GPU_CHECK_GPU_H_

#include <algorithm>
#include <vector>

#include "expect.h"

namespace gpu_check {

// No GPU's cache is nearly so large.
constexpr size_t kBytes = size_t{1} << 29;
constexpr int kRounds = 21;
constexpr double kTargetShareOfCopy = 0.9;

struct Gpu {
  cudaDeviceProp properties;
  cudaStream_t stream;
};

// Exits with 2 if there is none.
inline Gpu OpenGpu() {
  Gpu gpu;
  if (const cudaError_t error = cudaGetDeviceProperties(&gpu.properties, 0)) {
    std::fprintf(
        stderr,
        "This program needs an NVIDIA GPU and its driver. CUDA says: %s\n",
        cudaGetErrorString(error));
    std::exit(2);
  }
  // As TensorFlow's, this stream does not wait for the default one.
  ExpectSuccess(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
  return gpu;
}

template <typename Enqueue>
double MedianGigabytesPerSecond(cudaStream_t stream, int buffers,
                                Enqueue enqueue) {
  cudaEvent_t start, stop;
  ExpectSuccess(cudaEventCreate(&start));
  ExpectSuccess(cudaEventCreate(&stop));
  std::vector<float> milliseconds(kRounds);
  for (float& elapsed : milliseconds) {
    enqueue();  // Keeps the GPU busy while the rest is enqueued.
    ExpectSuccess(cudaEventRecord(start, stream));
    enqueue();
    ExpectSuccess(cudaEventRecord(stop, stream));
    ExpectSuccess(cudaEventSynchronize(stop));
    ExpectSuccess(cudaEventElapsedTime(&elapsed, start, stop));
  }
  ExpectSuccess(cudaEventDestroy(start));
  ExpectSuccess(cudaEventDestroy(stop));
  std::sort(milliseconds.begin(), milliseconds.end());
  return buffers * kBytes / 1e6 / milliseconds[kRounds / 2];
}

// `launch(buffers, size)` enqueues a kernel that reads or writes each of
// `kBuffers` buffers once.
template <typename T, int kBuffers, typename Launch>
void ReportSpeed(const char* dtype, cudaStream_t stream, Launch launch) {
  T* buffers[kBuffers];
  for (T*& buffer : buffers) {
    ExpectSuccess(cudaMalloc(reinterpret_cast<void**>(&buffer), kBytes));
    ExpectSuccess(cudaMemsetAsync(buffer, 1, kBytes, stream));
  }
  const double copy = MedianGigabytesPerSecond(stream, 2, [&] {
    ExpectSuccess(cudaMemcpyAsync(buffers[1], buffers[0], kBytes,
                                  cudaMemcpyDeviceToDevice, stream));
  });
  const double kernel = MedianGigabytesPerSecond(
      stream, kBuffers, [&] { launch(buffers, kBytes / sizeof(T)); });
  std::printf("%-8s kernel %5.0f GB/s, copy %5.0f GB/s: %3.0f%%%s\n", dtype,
              kernel, copy, 100 * kernel / copy,
              kernel < kTargetShareOfCopy * copy ? ", below the target" : "");
  for (T* buffer : buffers) ExpectSuccess(cudaFree(buffer));
}

}  // namespace gpu_check

#endif  // GPU_CHECK_GPU_H_
