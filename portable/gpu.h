// The one header that a portable op's CUDA source includes, beside the header
// with its struct. docs/how-to/cuda.md describes it.
//
//   template <typename T>
//   __global__ void ScaleKernel(op::Input<T> x, T factor, op::Output<T> y) {
//     for (int64_t i : op::grid_range(y.size())) y[i] = x[i] * factor;
//   }
//
//   template <typename T>
//   void Scale::compute_gpu(op::GpuContext& gpu, op::Input<T> x,
//                           op::Output<T> y) const {
//     gpu.launch(ScaleKernel<T>, op::grid_for(y.size()), x, factor, y);
//   }
//
//   PORTABLE_GPU_KERNEL(kScale);

#ifndef PORTABLE_GPU_H_
#define PORTABLE_GPU_H_

#if !defined(__CUDACC__) && !defined(TFOP_SIMULATED_GPU)
#error \
    "portable/gpu.h is for a CUDA source. List this file in cuda_srcs, and name it .cu.cc."
#endif

#include <cuda_runtime.h>

// Reading a struct's signature names functions that are never called.
#ifdef __CUDACC__
#pragma nv_diag_suppress 177
#endif

// IWYU pragma: begin_exports
#include "portable/op.h"
#include "portable/private/gpu_binding.h"
// IWYU pragma: end_exports

namespace portable {

// A grid_range has the positions below `count` that this thread takes.
class grid_range {
 public:
  __device__ explicit grid_range(int64_t count)
      : at_(int64_t{blockIdx.x} * blockDim.x + threadIdx.x),
        step_(int64_t{gridDim.x} * blockDim.x),
        count_(count) {}

  __device__ grid_range begin() const { return *this; }
  __device__ int64_t end() const { return count_; }
  __device__ int64_t operator*() const { return at_; }
  __device__ void operator++() {
    at_ += step_;
#ifdef __CUDA_ARCH__
    // To unroll the loop, nvcc would have each thread divide in 64 bits.
    asm("" : "+l"(at_));
#endif
  }
  __device__ bool operator!=(int64_t end) const { return at_ < end; }

 private:
  int64_t at_, step_, count_;
};

template <typename... Parameters, typename... Arguments>
void GpuContext::launch(void (*kernel)(Parameters...), const Grid& grid,
                        const Arguments&... arguments) const {
  if (!internal::cuda::check_grid(grid)) return;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid.blocks.x, grid.blocks.y, grid.blocks.z);
  config.blockDim = dim3(grid.threads.x, grid.threads.y, grid.threads.z);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream_;
  // Unlike <<<...>>>, this returns the launch's error.
  const cudaError_t error = cudaLaunchKernelEx(&config, kernel, arguments...);
  if (error) internal::cuda::fail_to_launch(error, cudaGetErrorString(error));
}

namespace internal::cuda {

// The alignment lets nvcc move it with one instruction.
template <typename T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T values[kWidth];
};

// Returns how many elements fill 16 bytes, which is the widest load.
template <typename... T>
constexpr int pack_width() {
  size_t largest = 1;
  ((largest = sizeof(T) > largest ? sizeof(T) : largest), ...);
  return 16 / largest;
}

template <int kWidth, typename T>
bool starts_a_pack(const T* data) {
  return reinterpret_cast<uintptr_t>(data) % alignof(Pack<T, kWidth>) == 0;
}

template <int kWidth, typename Out, typename Function, typename... In>
__device__ Pack<Out, kWidth> apply_to_packs(const Function& function,
                                            const Pack<In, kWidth>... in) {
  Pack<Out, kWidth> out;
  for (int i = 0; i < kWidth; ++i) out.values[i] = function(in.values[i]...);
  return out;
}

template <int kWidth, typename Out, typename Function, typename... In>
__global__ void transform_packs(Function function, int64_t size, Out* out,
                                const In*... in) {
  const int64_t packs = size / kWidth;
  for (const int64_t i : grid_range(packs)) {
    reinterpret_cast<Pack<Out, kWidth>*>(out)[i] = apply_to_packs<kWidth, Out>(
        function, reinterpret_cast<const Pack<In, kWidth>*>(in)[i]...);
  }
  const int64_t last = packs * kWidth + *grid_range(0);
  if (last < size) out[last] = function(in[last]...);
}

template <typename T>
struct Strided {
  __device__ T operator[](int64_t at) const {
    int64_t offset = strides.axes ? 0 : at;
    // A fixed count keeps the strides among the kernel's arguments.
    for (int axis = 0; axis < Strides::kMostAxes; ++axis) {
      if (axis == strides.axes) break;
      offset += at % strides.sizes[axis] * strides.steps[axis];
      at /= strides.sizes[axis];
    }
    return data[offset];
  }

  const T* data;
  Strides strides;
};

template <typename Out, typename Function, typename... In>
__global__ void transform_strided(Function function, int64_t size, Out* out,
                                  Strided<In>... in) {
  for (const int64_t i : grid_range(size)) out[i] = function(in[i]...);
}

}  // namespace internal::cuda

template <typename Out, typename Function, typename... In>
void GpuContext::transform(Output<Out> out, const Function& function,
                           View<In>... in) const {
  namespace cuda = internal::cuda;
  constexpr int kWidth = cuda::pack_width<Out, In...>();
  (internal::check_broadcasts(in.shape(), out.shape()), ...);
  const int64_t size = out.size();
  // A slice of a tensor may start anywhere.
  if (((in.size() == size && cuda::starts_a_pack<kWidth>(in.data())) && ... &&
       cuda::starts_a_pack<kWidth>(out.data()))) {
    launch(cuda::transform_packs<kWidth, Out, Function,
                                 std::remove_const_t<In>...>,
           grid_for((size + kWidth - 1) / kWidth), function, size, out.data(),
           in.data()...);
  } else {
    launch(cuda::transform_strided<Out, Function, std::remove_const_t<In>...>,
           grid_for(size), function, size, out.data(),
           cuda::Strided<std::remove_const_t<In>>{
               in.data(), cuda::strides_of(in.shape(), out.shape())}...);
  }
}

}  // namespace portable

#endif  // PORTABLE_GPU_H_
