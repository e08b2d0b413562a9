// Ops whose GPU kernels use CUDA's libraries, and the rest of a GpuContext.
// gpu_cases.py compares the two devices.

#include <cuda_fp16.h>

#include <algorithm>
#include <complex>
#include <cub/device/device_radix_sort.cuh>
#include <vector>

#include "portable/gpu.h"

namespace op = portable;

namespace gpu_library_ops {

struct Sort {
  static op::Shape shape(const op::Shape& x) { return {x.size()}; }

  static void compute(op::Input<int32_t> x, op::Output<int32_t> y) {
    std::partial_sort_copy(x.begin(), x.end(), y.begin(), y.end());
  }

  static void compute_gpu(op::GpuContext& gpu, op::Input<int32_t> x,
                          op::Output<int32_t> y) {
    size_t bytes = 0;
    const auto sort = [&](void* storage) {
      const cudaError_t error =
          cub::DeviceRadixSort::SortKeys(storage, bytes, x.data(), y.data(),
                                         int(x.size()), 0, 32, gpu.stream());
      op::check<op::Internal>(!error, cudaGetErrorString(error));
    };
    sort(nullptr);
    const auto storage = gpu.scratch<char>(bytes);
    sort(storage.data());
  }
};
constexpr auto kSort = op::Op<Sort>("CubSort").inputs("x").outputs("y");
PORTABLE_OP(kSort);
PORTABLE_GPU_KERNEL(kSort);

__device__ op::Half twice(op::Half x) {
  return __hadd(op::to_cuda(x), op::to_cuda(x));
}
__device__ op::BFloat16 twice(op::BFloat16 x) { return 2 * x; }

template <typename T>
__global__ void add_neighbours(op::Input<T> x, op::Output<T> sums) {
  const T other = __shfl_xor_sync(~0u, __ldg(&x[threadIdx.x]), 1);
  atomicAdd(&sums[threadIdx.x % 2], twice(other));
}

// Adds up twice the odd elements of 32, and twice the even ones.
struct NarrowSums {
  static op::Shape shape(const op::Shape&) { return {2}; }

  template <typename T>
  static void compute(op::Input<T> x, op::Output<T> sums) {
    sums[0] = sums[1] = 0;
    for (int i = 0; i < 32; ++i) sums[i % 2] += 2 * x.at(i ^ 1);
  }

  template <typename T>
  static void compute_gpu(op::GpuContext& gpu, op::Input<T> x,
                          op::Output<T> sums) {
    gpu.set_to_zero(sums.data(), 2);
    gpu.launch(add_neighbours<T>, {1, 32}, x, sums);
  }
};
constexpr auto kNarrowSums = op::Op<NarrowSums>("NarrowSums")
                                 .types<op::Half, op::BFloat16>()
                                 .inputs("x")
                                 .outputs("sums");
PORTABLE_OP(kNarrowSums);
PORTABLE_GPU_KERNEL(kNarrowSums);

struct ComplexFormula {
  template <typename T>
  PORTABLE_HOST_DEVICE T operator()(T x) const {
    return (x * x - conj(x)) / (x + 20.0f);
  }

  using T = std::complex<float>;
  static op::Shape shape(const op::Shape& x) { return x; }
  static void compute(op::Context& context, op::Input<T> x, op::Output<T> y) {
    context.transform(y, ComplexFormula(), x);
  }
  static void compute_gpu(op::GpuContext& gpu, op::Input<T> x,
                          op::Output<T> y) {
    gpu.transform(y, ComplexFormula(), x);
  }
};
constexpr auto kComplex = op::Op<ComplexFormula>("ComplexFormula")
                              .inputs("x")
                              .outputs("y")
                              .capturable();
PORTABLE_OP(kComplex);
PORTABLE_GPU_KERNEL(kComplex);

// A block takes each tensor.
__global__ void add_positions(op::GpuInputs<int32_t> xs,
                              op::GpuOutputs<int32_t> ys) {
  const op::Input<int32_t>& x = xs[blockIdx.x];
  for (int64_t i = threadIdx.x; i < x.size(); i += blockDim.x) {
    ys[blockIdx.x][i] = x[i] + blockIdx.x + 1000 * x.rank() + xs.size();
  }
}

struct AddPositions {
  static std::vector<op::Shape> shape(const op::ShapeList& xs) {
    std::vector<op::Shape> shapes;
    for (const op::Shape& x : xs) shapes.push_back(x);
    return shapes;
  }

  static void compute(op::Inputs<int32_t> xs, op::Outputs<int32_t> ys) {
    for (int n = 0; n < xs.size(); ++n) {
      for (int64_t i = 0; i < xs[n].size(); ++i) {
        ys[n][i] = xs[n][i] + n + 1000 * xs[n].rank() + xs.size();
      }
    }
  }

  static void compute_gpu(op::GpuContext& gpu, op::Inputs<int32_t> xs,
                          op::Outputs<int32_t> ys) {
    gpu.launch(add_positions, {xs.size(), 32}, xs, ys);
  }
};
constexpr auto kAddPositions =
    op::Op<AddPositions>("AddPositions").inputs("xs").outputs("ys");
PORTABLE_OP(kAddPositions);
PORTABLE_GPU_KERNEL(kAddPositions);

__global__ void take(op::Input<float> x, op::Input<int32_t> indices,
                     op::Output<float> y, op::GpuFailure failure) {
  extern __shared__ float table[];
  for (int64_t i = threadIdx.x; i < x.size(); i += blockDim.x) table[i] = x[i];
  __syncthreads();
  for (const int64_t i : op::grid_range(y.size())) {
    if (failure.check<op::OutOfRange>(
            0 <= indices[i] && indices[i] < x.size(), "The index ", indices[i],
            " is not below ", uint64_t(x.size()), ", or ", 0.5f, '.')) {
      y[i] = table[indices[i]];
    }
  }
}

// It holds all of x in shared memory, and fails from its kernel.
struct Take {
  static op::Shape shape(const op::Shape&, const op::Shape& indices) {
    return indices;
  }

  static void compute(op::Input<float> x, op::Input<int32_t> indices,
                      op::Output<float> y) {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x.at(indices[i]);
  }

  static void compute_gpu(op::GpuContext& gpu, op::Input<float> x,
                          op::Input<int32_t> indices, op::Output<float> y) {
    const op::GpuDevice& device = gpu.device();
    op::check(device.architecture >= 60 && device.multiprocessors > 0,
              "The device is misread.");
    gpu.launch(take, {2, 256, x.size() * sizeof(float)}, x, indices, y,
               gpu.failure());
  }
};
constexpr auto kTake = op::Op<Take>("Take").inputs("x", "indices").outputs("y");
PORTABLE_OP(kTake);
PORTABLE_GPU_KERNEL(kTake);

}  // namespace gpu_library_ops
