// The peer in rebuild.py: time_two's kernel, as TensorFlow's guide writes one.

#define EIGEN_USE_GPU
#include "tensorflow/core/util/gpu_kernel_helper.h"

template <typename T>
__global__ void TimeTwoKernel(int size, const T* in, T* out) {
  for (int i : tensorflow::GpuGridRangeX(size)) out[i] = in[i] + in[i];
}

template <typename T>
struct TimeTwo {
  absl::Status operator()(const Eigen::GpuDevice& device, int size, const T* in,
                          T* out) {
    const auto config = tensorflow::GetGpuLaunchConfig(size, device);
    return tensorflow::GpuLaunchKernel(TimeTwoKernel<T>, config.block_count,
                                       config.thread_per_block, 0,
                                       device.stream(), size, in, out);
  }
};

template struct TimeTwo<Eigen::half>;
template struct TimeTwo<Eigen::bfloat16>;
template struct TimeTwo<float>;
template struct TimeTwo<double>;
template struct TimeTwo<int32_t>;
template struct TimeTwo<int64_t>;
