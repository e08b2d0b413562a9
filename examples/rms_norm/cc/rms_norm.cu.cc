// The threads along x share a row, and each moves 16 bytes at a time. A second
// pass over a row finds it in registers, or in the cache.

#include "rms_norm.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cub/warp/warp_reduce.cuh>

#include "portable/gpu.h"

namespace rms_norm {
namespace {

constexpr int kWarp = 32, kMostThreads = 512;
// In `forward`, a thread loads this many packs before it waits for any.
constexpr int kHeld = 4;

// One instruction converts two 16-bit floats.
__device__ float2 widen(op::Half a, op::Half b) {
  return __half22float2(__halves2half2(op::to_cuda(a), op::to_cuda(b)));
}
template <typename T>
__device__ float2 widen(T a, T b) {
  return {a, b};
}
__device__ void narrow(float2 pair, op::Half& a, op::Half& b) {
  const __half2 both = __float22half2_rn(pair);
  a = both.x, b = both.y;
}
__device__ void narrow(float2 pair, op::BFloat16& a, op::BFloat16& b) {
  const __nv_bfloat162 both = __float22bfloat162_rn(pair);
  a = both.x, b = both.y;
}
__device__ void narrow(float2 pair, float& a, float& b) {
  a = pair.x, b = pair.y;
}

template <int kWidth>
struct Floats {
  template <typename T>
  __device__ Floats(const T* row, int64_t number)
      : Floats(op::as_packs<kWidth>(row)[number]) {}

  template <typename T>
  __device__ Floats(const op::Pack<T, kWidth> pack) {
    if (kWidth == 1) values[0] = pack[0];
    for (int i = 1; i < kWidth; i += 2) {
      const float2 pair = widen(pack[i - 1], pack[i]);
      values[i - 1] = pair.x, values[i] = pair.y;
    }
  }

  template <typename T>
  __device__ void store(T* row, int64_t number) const {
    op::Pack<T, kWidth> pack;
    if (kWidth == 1) pack[0] = values[0];
    for (int i = 1; i < kWidth; i += 2) {
      narrow({values[i - 1], values[i]}, pack[i - 1], pack[i]);
    }
    op::as_packs<kWidth>(row)[number] = pack;
  }

  __device__ float& operator[](int i) { return values[i]; }

  float values[kWidth];
};

// Gives each thread its row's sum. A row's threads are the whole block, or a
// part of a warp. CUB's BlockReduce would need a fixed size.
__device__ float sum_over_row(float own) {
  if (blockDim.x <= kWarp) {
    for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
      own += __shfl_xor_sync(~0u, own, step);
    }
    return own;
  }
  using Reduce = cub::WarpReduce<float>;
  __shared__ Reduce::TempStorage storage[kMostThreads / kWarp];
  __shared__ float of_warps[kMostThreads / kWarp];
  const int warp = threadIdx.x / kWarp;
  own = Reduce(storage[warp]).Sum(own);
  __syncthreads();  // The last sum has then been read.
  if (threadIdx.x % kWarp == 0) of_warps[warp] = own;
  __syncthreads();
  float sum = 0;
  for (unsigned i = 0; i < blockDim.x / kWarp; ++i) sum += of_warps[i];
  return sum;
}

struct Rows {
  int64_t count, packs;
  float per_element, epsilon;  // The first is 1 over the width.
};

template <int kWidth, typename T>
__global__ void __launch_bounds__(kMostThreads)
    forward(const T* x, const T* weight, Rows rows, T* y) {
  const int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  // A thread past the last row still takes part in the shuffles.
  const int64_t first = row * rows.packs,
                packs = row < rows.count ? rows.packs : 0;
  const int64_t not_held = threadIdx.x + kHeld * blockDim.x;
  op::Pack<T, kWidth> held[kHeld] = {};
  for (int k = 0, i = threadIdx.x; k < kHeld; ++k, i += blockDim.x) {
    if (i < packs) held[k] = op::as_packs<kWidth>(x)[first + i];
  }
  float squares = 0;
  const auto add = [&](Floats<kWidth> pack) {
    for (const float value : pack.values) squares += value * value;
  };
  for (const auto& pack : held) add(pack);
#pragma unroll 1
  for (int64_t i = not_held; i < packs; i += blockDim.x) add({x, first + i});

  const float scale =
      rsqrtf(sum_over_row(squares) * rows.per_element + rows.epsilon);
  const auto store = [&](Floats<kWidth> values, int64_t i) {
    Floats<kWidth> weights(weight, i);
    for (int j = 0; j < kWidth; ++j) values[j] = values[j] * scale * weights[j];
    values.store(y, first + i);
  };
  for (int k = 0, i = threadIdx.x; k < kHeld; ++k, i += blockDim.x) {
    if (i < packs) store(held[k], i);
  }
#pragma unroll 1
  for (int64_t i = not_held; i < packs; i += blockDim.x)
    store({x, first + i}, i);
}

// Each block adds up d_weight over its rows, in shared memory if that has room.
// Element j of pack i lies at j * packs + i, so that threads use all banks.
template <int kWidth, typename T>
__global__ void __launch_bounds__(kMostThreads)
    backward(const T* d_y, const T* x, const T* weight, Rows rows,
             bool is_shared, T* d_x, float* sums_of_blocks) {
  extern __shared__ float shared_sums[];
  float* const result = sums_of_blocks + blockIdx.x * rows.packs * kWidth;
  float* const sums = is_shared ? shared_sums : result;
#pragma unroll 1
  for (int64_t row = blockIdx.x; row < rows.count; row += gridDim.x) {
    const int64_t first = row * rows.packs;
    const bool is_first = row == blockIdx.x,
               is_last = row + gridDim.x >= rows.count;
    float squares = 0, products = 0;
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < rows.packs; i += blockDim.x) {
      Floats<kWidth> upstream(d_y, first + i), values(x, first + i),
          weights(weight, i);
      for (int j = 0; j < kWidth; ++j) {
        squares += values[j] * values[j];
        products += upstream[j] * weights[j] * values[j];
      }
    }
    const float scale =
        rsqrtf(sum_over_row(squares) * rows.per_element + rows.epsilon);
    const float mean = sum_over_row(products) * scale * rows.per_element;
#pragma unroll 1
    for (int64_t i = threadIdx.x; i < rows.packs; i += blockDim.x) {
      Floats<kWidth> upstream(d_y, first + i), values(x, first + i),
          weights(weight, i);
      for (int j = 0; j < kWidth; ++j) {
        const float normal = values[j] * scale;
        const int64_t at = j * rows.packs + i;
        values[j] = (upstream[j] * weights[j] - normal * mean) * scale;
        (is_last ? result : sums)[at] =
            (is_first ? 0 : sums[at]) + upstream[j] * normal;
      }
      values.store(d_x, first + i);
    }
  }
}

// Each warp adds up some of the blocks, for 32 neighbouring packs.
template <typename T>
__global__ void add_blocks(const float* sums_of_blocks, int blocks,
                           int64_t packs, T* d_weight) {
  __shared__ float of_warps[kMostThreads / kWarp][kWarp];
  const int64_t i = int64_t{blockIdx.x} * kWarp + threadIdx.x;
  const int j = blockIdx.y, width = gridDim.y;
  float sum = 0;
  for (int block = threadIdx.y; block < blocks && i < packs;
       block += kMostThreads / kWarp) {
    sum += sums_of_blocks[(int64_t{block} * width + j) * packs + i];
  }
  of_warps[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || i >= packs) return;
  for (int warp = 1; warp < kMostThreads / kWarp; ++warp) {
    sum += of_warps[warp][threadIdx.x];
  }
  d_weight[i * width + j] = sum;
}

// How a call divides its work. x must not be empty.
struct Plan {
  template <typename T, typename... Others>
  Plan(op::Input<T> x, float epsilon, const Others*... others) {
    constexpr int kWidth = op::pack_width<T>();
    const int64_t columns = x.dim(-1);
    const bool fits =
        columns % kWidth == 0 && op::start_packs<kWidth>(x.data(), others...);
    width = fits ? kWidth : 1;
    rows = {x.size() / columns, columns / width, 1.0f / columns, epsilon};
  }

  // Returns a power of two up to a warp, and whole warps beyond.
  int threads_for(int packs_of_each) const {
    int threads = 1;
    while (threads < kMostThreads && threads * packs_of_each < rows.packs) {
      threads += std::min(threads, kWarp);
    }
    return threads;
  }

  int width;
  Rows rows;
};

}  // namespace

template <typename T>
void RmsNorm::compute_gpu(op::GpuContext& gpu, op::Input<T> x,
                          op::Input<T> weight, op::Output<T> y) const {
  if (x.size() == 0) return;
  const Plan plan(x, epsilon, weight.data(), y.data());
  const int threads = plan.threads_for(kHeld);
  const int rows_of_block = threads <= kWarp ? 4 * kWarp / threads : 1;
  const int64_t blocks = (plan.rows.count - 1) / rows_of_block + 1;
  gpu.launch(plan.width > 1 ? forward<op::pack_width<T>(), T> : forward<1, T>,
             {blocks, {threads, rows_of_block}}, x.data(), weight.data(),
             plan.rows, y.data());
}

template <typename T>
void RmsNormGrad::compute_gpu(op::GpuContext& gpu, op::Input<T> d_y,
                              op::Input<T> x, op::Input<T> weight,
                              op::Output<T> d_x, op::Output<T> d_weight) const {
  if (x.size() == 0) return gpu.set_to_zero(d_weight.data(), d_weight.size());
  const Plan plan(x, epsilon, d_y.data(), weight.data(), d_x.data());
  // More blocks than the GPU runs at once would only add sums.
  const op::GpuDevice& device = gpu.device();
  const int threads = std::max(plan.threads_for(2), kWarp);
  const int at_once = device.threads_per_multiprocessor / 2 / threads;
  const int blocks =
      std::min<int64_t>(plan.rows.count, device.multiprocessors * at_once);
  const int64_t bytes = weight.size() * sizeof(float);
  const bool is_shared = bytes <= device.shared_bytes_per_block / 2;
  const auto sums = gpu.scratch<float>(blocks * weight.size());
  gpu.launch(plan.width > 1 ? backward<op::pack_width<T>(), T> : backward<1, T>,
             {blocks, threads, is_shared ? bytes : 0}, d_y.data(), x.data(),
             weight.data(), plan.rows, is_shared, d_x.data(), sums.data());
  gpu.launch(add_blocks<T>,
             {{(plan.rows.packs + kWarp - 1) / kWarp, plan.width},
              {kWarp, kMostThreads / kWarp}},
             sums.data(), blocks, plan.rows.packs, d_weight.data());
}

PORTABLE_GPU_KERNEL(kRmsNormGrad);
PORTABLE_GPU_KERNEL(kRmsNorm);

}  // namespace rms_norm
