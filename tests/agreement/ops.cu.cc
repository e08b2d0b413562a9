#include "ops.h"

#include "ops_with_effects.h"
#include "portable/gpu.h"

namespace agreement {

template <typename T>
__global__ void ReverseKernel(Input<T> x, Output<T> y) {
  for (int64_t i : op::grid_range(x.size())) y[i] = x[x.size() - 1 - i];
}

template <typename T>
void Reverse::compute_gpu(op::GpuContext& gpu, Input<T> x, Output<T> y) const {
  gpu.launch(ReverseKernel<T>, op::grid_for(x.size()), x, y);
}
PORTABLE_GPU_KERNEL(kReverse);

template <typename T>
void Scale::compute_gpu(op::GpuContext& gpu, Input<T> x, Input<T> weight,
                        Output<T> y) const {
  gpu.transform(y, Product<T>{factor}, x, weight);
}
PORTABLE_GPU_KERNEL(kScale);

template <typename T>
__global__ void RotateKernel(op::GpuInputs<T> xs, int first,
                             op::GpuOutputs<T> ys) {
  const Input<T>& x = xs[(first + blockIdx.y) % xs.size()];
  for (int64_t i : op::grid_range(x.size())) ys[blockIdx.y][i] = x[i];
}

template <typename T>
void Rotate::compute_gpu(op::GpuContext& gpu, Inputs<T> xs,
                         Outputs<T> ys) const {
  gpu.launch(RotateKernel<T>, {{2, xs.size()}, 32}, xs, source(0, xs.size()),
             ys);
}
PORTABLE_GPU_KERNEL(kRotate);

}  // namespace agreement

namespace effects {

template <typename T>
__global__ void ShiftKernel(op::Variable<T> numbers, op::Input<int32_t> key,
                            int digit, op::Output<T> y) {
  y[0] = numbers[key[0]] = 10 * numbers[key[0]] + digit;
}

template <typename T>
void Shift::compute_gpu(op::GpuContext& gpu, op::Variable<T> numbers,
                        op::Input<int32_t> key, op::Output<T> y) const {
  gpu.launch(ShiftKernel<T>, {1, 1}, numbers, key, digit, y);
}
PORTABLE_GPU_KERNEL(kShift);

}  // namespace effects
