// An op for each thing that a portable GPU kernel can do. gpu_cases.py
// compares the two devices.

#include <algorithm>
#include <numeric>
#include <vector>

#include "portable/gpu.h"

namespace op = portable;

namespace gpu_ops {

// Says which kernel ran, and has none for doubles on the GPU.
struct Device {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  static void compute(op::Input<T>, op::Output<T> y) {
    std::fill(y.begin(), y.end(), T(1));
  }

  template <typename T>
  static void compute_gpu(op::GpuContext& gpu, op::Input<T>, op::Output<T> y) {
    gpu.transform(y, [] PORTABLE_HOST_DEVICE() { return T(2); });
  }
};
constexpr auto kDevice = op::Op<Device>("WhichDevice")
                             .types<float, double, int32_t>()
                             .inputs("x")
                             .outputs("y");
PORTABLE_OP(kDevice);
PORTABLE_GPU_KERNEL(kDevice, float, int32_t);

// Broadcasting, elements of two sizes, an attribute and an input on the host.
struct Blend {
  float offset = 0;

  struct Function {
    template <typename T>
    PORTABLE_HOST_DEVICE T operator()(T x, T y, bool is_x) const {
      return (is_x ? x : y) * scale + offset;
    }
    float scale, offset;
  };

  static op::Shape shape(const op::Shape& x, const op::Shape& y,
                         const op::Shape& is_x, const op::Shape&) {
    return op::broadcast(x, y, is_x);
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Input<T> y,
               op::Input<bool> is_x, op::Input<float> scale,
               op::Output<T> z) const {
    context.transform(z, Function{scale.scalar(), offset}, x, y, is_x);
  }

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> x, op::Input<T> y,
                   op::Input<bool> is_x, op::Input<float> scale,
                   op::Output<T> z) const {
    gpu.transform(z, Function{scale.scalar(), offset}, x, y, is_x);
  }
};
constexpr auto kBlend = op::Op<Blend>("Blend")
                            .types<op::Floats>()
                            .inputs("x", "y", "is_x", "scale")
                            .outputs("z")
                            .attr("offset", &Blend::offset)
                            .host_memory("scale")
                            .reuse("x", "z");
PORTABLE_OP(kBlend);
PORTABLE_GPU_KERNEL(kBlend);

// Shuffles, shared memory, a barrier and an atomic.
__global__ void add_up(const int32_t* x, int64_t size, int32_t* total) {
  __shared__ int32_t of_warps[32];
  int32_t sum = 0;
  for (const int64_t i : op::grid_range(size)) sum += x[i];
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % warpSize == 0) of_warps[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (unsigned warp = 0; warp < blockDim.x / warpSize; ++warp) {
    atomicAdd(total, of_warps[warp]);
  }
}

// A list, scratch memory and a copy to the device.
struct Total {
  static op::Shape shape(const op::ShapeList&) { return {}; }

  static void compute(op::Inputs<int32_t> parts, op::Output<int32_t> total) {
    total[0] = 6;
    for (const auto x : parts)
      total[0] = std::accumulate(x.begin(), x.end(), total[0]);
  }

  static void compute_gpu(op::GpuContext& gpu, op::Inputs<int32_t> parts,
                          op::Output<int32_t> total) {
    const int32_t more[] = {1, 2, 3};
    const auto scratch = gpu.scratch<int32_t>(3);
    gpu.copy_to_device(scratch.data(), more, 3);
    gpu.set_to_zero(total.data(), 1);
    gpu.launch(add_up, {1, 32}, scratch.data(), 3, total.data());
    for (const auto x : parts) {
      gpu.launch(add_up, op::grid_for(x.size()), x.data(), x.size(),
                 total.data());
    }
  }
};
constexpr auto kTotal = op::Op<Total>("Total").inputs("parts").outputs("total");
PORTABLE_OP(kTotal);
PORTABLE_GPU_KERNEL(kTotal);

// Dynamic shared memory, and views by their indices.
template <typename T, int kRows>
__global__ void mirror_rows(op::Input<T> x, op::Output<T> y) {
  extern __shared__ __align__(8) unsigned char bytes[];
  T* row = reinterpret_cast<T*>(bytes) + threadIdx.y * x.dim(-1);
  const int number = blockIdx.y * kRows + threadIdx.y;
  if (number < x.dim(0)) row[threadIdx.x] = x(number, threadIdx.x);
  __syncthreads();
  if (number < x.dim(0))
    y(number, threadIdx.x) = row[x.dim(1) - 1 - threadIdx.x];
}

struct Mirror {
  static op::Shape shape(const op::Shape& x) { return x.with_rank(2); }

  static void compute(op::Input<float> x, op::Output<float> y) {
    for (int64_t at = 0; at < x.size(); at += x.dim(1)) {
      std::reverse_copy(&x[at], &x[at] + x.dim(1), &y[at]);
    }
  }

  static void compute_gpu(op::GpuContext& gpu, op::Input<float> x,
                          op::Output<float> y) {
    if (x.size() == 0) return;
    const dim3 blocks(1, (x.dim(0) + 1) / 2), threads(x.dim(1), 2);
    gpu_ops::mirror_rows<float, (4 >> 1)>
        <<<blocks, threads, 2 * x.dim(1) * sizeof(float), gpu.stream()>>>(x, y);
  }
};
constexpr auto kMirror = op::Op<Mirror>("Mirror").inputs("x").outputs("y");
PORTABLE_OP(kMirror);
PORTABLE_GPU_KERNEL(kMirror);

// One warp, with votes. With no `kept`, it only counts.
__global__ void keep_positive(op::Input<float> x, float* kept, int* count) {
  int done = 0;
  for (int64_t at = threadIdx.x; __any_sync(~0u, at < x.size());
       at += warpSize) {
    const bool keeps = at < x.size() && x[at] > 0;
    const unsigned votes = __ballot_sync(~0u, keeps);
    if (keeps && kept)
      kept[done + __popc(votes & ((1u << threadIdx.x) - 1))] = x[at];
    done += __popc(votes);
  }
  if (threadIdx.x == 0) *count = done;
}

// An output whose size the GPU finds.
struct Positive {
  static op::Shape shape(const op::Shape&) { return {op::unknown}; }

  static void compute(op::Input<float> x, op::DynamicOutput<float> y) {
    const auto keeps = [](float value) { return value > 0; };
    const int64_t count = std::count_if(x.begin(), x.end(), keeps);
    std::copy_if(x.begin(), x.end(), y.allocate({count}).begin(), keeps);
  }

  static void compute_gpu(op::GpuContext& gpu, op::Input<float> x,
                          op::DynamicOutput<float> y) {
    const auto counter = gpu.scratch<int>(1);
    gpu.launch(keep_positive, {1, 32}, x, nullptr, counter.data());
    int count;
    gpu.copy_to_host(&count, counter.data(), 1);
    gpu.launch(keep_positive, {1, 32}, x, y.allocate({count}).data(),
               counter.data());
  }
};
constexpr auto kPositive =
    op::Op<Positive>("Positive").inputs("x").outputs("y");
PORTABLE_OP(kPositive);
PORTABLE_GPU_KERNEL(kPositive);

// An input that decides the shape.
struct Widen {
  PORTABLE_HOST_DEVICE float operator()(float x) const { return x; }

  static op::Shape shape(const op::Shape&, const op::Sizes& sizes) {
    return sizes.as_shape();
  }

  static void compute(op::Context& context, op::Input<float> x,
                      op::Input<int32_t>, op::Output<float> y) {
    context.transform(y, Widen(), x);
  }

  static void compute_gpu(op::GpuContext& gpu, op::Input<float> x,
                          op::Input<int32_t>, op::Output<float> y) {
    gpu.transform(y, Widen(), x);
  }
};
constexpr auto kWiden =
    op::Op<Widen>("Widen").inputs("x", "sizes").outputs("y");
PORTABLE_OP(kWiden);
PORTABLE_GPU_KERNEL(kWiden);

// Each row is what one function gives to 64 threads. The test has the values.
__global__ void use_each_function(op::Output<int32_t> y) {
  __shared__ int least, most, swapped;
  const int me = threadIdx.x;
  if (me == 0) least = 100, most = swapped = 0;
  y(0, me) = __shfl_sync(~0u, me, 11, 8);
  y(1, me) = __shfl_up_sync(~0u, me, 3, 16);
  y(2, me) = __shfl_down_sync(~0u, double(me), 5);
  y(3, me) = __shfl_xor_sync(~0u, me, 6);
  y(4, me) =
      me % 2 ? __shfl_sync(0xAAAAAAAA, me, 1) : __shfl_sync(0x55555555, me, 2);
  y(5, me) = __all_sync(~0u, me < 40);
  y(6, me) =
      __syncthreads_count(me % 3 == 0) + 100 * __syncthreads_and(me < 63);
  atomicMin(&least, me + 7);
  atomicMax(&most, me);
  const int won = atomicCAS(&swapped, 0, 1) == 0;
  const int winners = __syncthreads_count(won);
  y(7, me) = 10000 * winners + 100 * least + most;
}

struct Functions {
  static op::Shape shape() { return {8, 64}; }
  static void compute(op::Output<int32_t>) {
    throw op::Unimplemented("It needs a GPU.");
  }
  static void compute_gpu(op::GpuContext& gpu, op::Output<int32_t> y) {
    gpu.launch(use_each_function, {1, 64}, y);
  }
};
constexpr auto kFunctions = op::Op<Functions>("WarpFunctions").outputs("y");
PORTABLE_OP(kFunctions);
PORTABLE_GPU_KERNEL(kFunctions);

}  // namespace gpu_ops
