// A kernel in the style of TensorFlow's own.

#define EIGEN_USE_GPU
#include "tensorflow/core/util/gpu_kernel_helper.h"

__global__ void Fill(int size, float* out) {
  for (int i : tensorflow::GpuGridRangeX(size)) out[i] = 1;
}

absl::Status LaunchFill(const Eigen::GpuDevice& device, int size, float* out) {
  const auto config = tensorflow::GetGpuLaunchConfig(size, device);
  return tensorflow::GpuLaunchKernel(Fill, config.block_count,
                                     config.thread_per_block, 0,
                                     device.stream(), size, out);
}
