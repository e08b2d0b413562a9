// Uses each kind of function from CUDA's 16-bit headers, CUB and the
// cooperative groups.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cub/cub.cuh>

#include "program.h"

namespace cg = cooperative_groups;

constexpr int kSize = 256;

// These have equal keys, and both signs.
int mixed(int i) { return i * 37 % 101 - 50; }

__global__ void use_narrow_floats(float* y, __half* sum, __nv_bfloat16* other) {
  atomicAdd(sum, __float2half(0.5f));
  atomicAdd(other, __float2bfloat16(1));
  const __half2 pair = __floats2half2_rn(threadIdx.x, 3);
  const __half2 next = __shfl_down_sync(~0u, pair, 1);
  if (threadIdx.x) return;
  y[0] = __half2float(__float2half(2049));  // A tie goes to the even value.
  y[1] = __half2float(__float2half(2051));
  y[2] = __half2float(__float2half(65520));
  y[3] = __half2float(__float2half_rz(65520));
  y[4] = __half2float(__float2half(3e-8f));
  y[5] = __bfloat162float(__float2bfloat16(257));
  y[6] = __low2float(__hfma2(next, next, next));
  y[7] = __half22float2(__hmul2(next, pair)).y;
  y[8] = __half2float(__hmax(__float2half(NAN), __float2half(2)));
  y[9] = __half_as_ushort(__hneg(__float2half(1)));
}
CASE(narrow_floats) {
  Array<float, 10> y;
  Array<__half, 2> sum;
  Array<__nv_bfloat16, 2> other;
  use_narrow_floats<<<1, 32, 0, stream>>>(y.device, sum.device, other.device);
  const float expected[] = {2048, 2052, INFINITY, 65504, 0x1p-24f,
                            256,  2,    9,        2,     0xBC00};
  EXPECT(std::equal(expected, expected + 10, y.fetch()));
  EXPECT(__half2float(sum.fetch()[0]) == 16);
  EXPECT(__bfloat162float(other.fetch()[0]) == 32);
}

__global__ void use_warps_and_blocks(const int* x, int* y) {
  using Reduce = cub::BlockReduce<int, kSize>;
  using Scan = cub::BlockScan<int, kSize>;
  __shared__ union {
    Reduce::TempStorage reduce;
    Scan::TempStorage scan;
  } storage;
  __shared__ cub::WarpReduce<int>::TempStorage of_warps[kSize / 32];
  __shared__ cub::WarpScan<int, 8>::TempStorage of_eights[kSize / 8];
  const int me = threadIdx.x;
  const auto larger = [](int a, int b) { return a > b ? a : b; };
  const int most = Reduce(storage.reduce).Reduce(x[me], larger, 5);
  __syncthreads();
  int total;
  Scan(storage.scan).ExclusiveSum(x[me], y[me], total);
  cub::WarpScan<int, 8>(of_eights[me / 8]).InclusiveSum(x[me], y[kSize + me]);
  const int sum = cub::WarpReduce<int>(of_warps[me / 32]).Sum(x[me]);
  if (me == 0) y[2 * kSize] = most;
  if (me == 32) y[2 * kSize + 1] = sum, y[2 * kSize + 2] = total;
}
CASE(cub_warps_and_blocks) {
  Array<int, kSize> x(mixed);
  Array<int, 2 * kSize + 3> y;
  use_warps_and_blocks<<<1, kSize, 0, stream>>>(x.device, y.device);
  const int* found = y.fetch();
  int sum = 0;
  for (int i = 0; i < kSize; sum += mixed(i++)) {
    EXPECT(found[i] == sum &&
           found[kSize + i] == sum + mixed(i) - found[i / 8 * 8]);
  }
  EXPECT(found[2 * kSize] == 24 && found[2 * kSize + 2] == sum);
  EXPECT(found[2 * kSize + 1] == found[64] - found[32]);
}

// Equal keys must keep their order.
template <typename Key>
void expect_descending(const Key* keys, const int* origins) {
  for (int i = 0; i < kSize; ++i) {
    EXPECT(keys[i] == mixed(origins[i]));
    EXPECT(!i || keys[i - 1] > keys[i] ||
           (keys[i - 1] == keys[i] && origins[i - 1] < origins[i]));
  }
}

__global__ void sort_in_a_block(int* keys, int* values) {
  using Sort = cub::BlockRadixSort<int, kSize / 4, 4, int>;
  __shared__ Sort::TempStorage storage;
  int own_keys[4], own_values[4];
  cub::BlockLoad<int, kSize / 4, 4>().Load(keys, own_keys);
  cub::BlockLoad<int, kSize / 4, 4>().Load(values, own_values);
  Sort(storage).SortDescending(own_keys, own_values);
  cub::BlockStore<int, kSize / 4, 4>().Store(keys, own_keys);
  cub::BlockStore<int, kSize / 4, 4>().Store(values, own_values);
}
CASE(cub_block_sort) {
  Array<int, kSize> keys(mixed), values(position);
  sort_in_a_block<<<1, kSize / 4, 0, stream>>>(keys.device, values.device);
  expect_descending(keys.fetch(), values.fetch());
}

// Calls an algorithm once for the size of its storage, and once to run it.
#define RUN(algorithm, ...)                                     \
  {                                                             \
    size_t bytes = 0;                                           \
    void* storage = nullptr;                                    \
    check(cub::algorithm(storage, bytes, __VA_ARGS__, stream)); \
    check(cudaMalloc(&storage, bytes));                         \
    check(cub::algorithm(storage, bytes, __VA_ARGS__, stream)); \
  }

struct IsPositive {
  __device__ bool operator()(int x) const { return x > 0; }
};

CASE(cub_device) {
  Array<int, kSize> x(mixed), positions(position), y;
  Array<float, kSize> keys(mixed), sorted;
  RUN(DeviceRadixSort::SortPairsDescending, keys.device, sorted.device,
      positions.device, y.device, kSize, 0, 32);
  expect_descending(sorted.fetch(), y.fetch());

  RUN(DeviceScan::InclusiveSum, x.device, y.device, kSize);
  const int total = y.fetch()[kSize - 1];
  EXPECT(y.host[2] == -50 - 13 + 24);
  RUN(DeviceReduce::Sum, x.device, y.device, kSize);
  EXPECT(y.fetch()[0] == total);
  RUN(DeviceReduce::Min, x.device, y.device, kSize);
  EXPECT(y.fetch()[0] == -50);

  Array<int, 1> count;
  RUN(DeviceSelect::If, x.device, y.device, count.device, kSize, IsPositive());
  int* const end = std::remove_if(x.host, x.host + kSize,
                                  [](int each) { return each <= 0; });
  EXPECT(count.fetch()[0] == end - x.host &&
         std::equal(x.host, end, y.fetch()));
  RUN(DeviceSelect::Unique, sorted.device, keys.device, count.device, kSize);
  EXPECT(count.fetch()[0] == 101 && keys.fetch()[100] == -50);

  Array<int, 3> bounds([](int i) { return 3 * i; });
  RUN(DeviceSegmentedReduce::Sum, positions.device, y.device, 2, bounds.device,
      bounds.device + 1);
  EXPECT(y.fetch()[1] == 3 + 4 + 5);
}

// One lane counts for all that make the same call.
__device__ int take_slot(int* count) {
  const cg::coalesced_group lanes = cg::coalesced_threads();
  int first = 0;
  if (lanes.thread_rank() == 0) first = atomicAdd(count, lanes.size());
  return lanes.shfl(first, 0) + lanes.thread_rank();
}
__global__ void count_in_two_places(int* counts) {
  if (threadIdx.x % 3) {
    take_slot(counts);
  } else {
    take_slot(counts + 1);
  }
  if (threadIdx.x % 2) counts[4 + take_slot(counts + 2)] = threadIdx.x;
  if (threadIdx.x % 5) take_slot(counts + 3);
}
CASE(coalesced_groups) {
  Array<int, 64> counts;
  count_in_two_places<<<1, 90, 0, stream>>>(counts.device);
  const int expected[] = {60, 30, 45, 72};
  EXPECT(std::equal(expected, expected + 4, counts.fetch()));
}

__global__ void use_intrinsics(int* y) {
  y[0] = __byte_perm(0x03020100, 0x07060504, 0x1736);
  y[1] =
      __funnelshift_l(0xAB000000, 0x12, 8) + __funnelshift_r(0x300, 0x100, 40);
  y[2] = __dp4a(0x01FF0203, 0x02030405, 100);
  y[3] = rintf(100 * (sinpif(2.5f) + cospif(3) * norm3df(2, 3, 6) + rcbrtf(8)));
}
CASE(intrinsics) {
  Array<int, 4> y;
  use_intrinsics<<<1, 1, 0, stream>>>(y.device);
  const int expected[] = {0x01070306, 0x12AB + 3, 122, -550};
  EXPECT(std::equal(expected, expected + 4, y.fetch()));
}

__global__ void use_groups(int* y) {
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  const int me = block.thread_rank();
  y[me] = cg::reduce(tile, me, cg::plus<int>());
  block.sync();
  y[64 + me] = y[63 - me] + 1000 * tile.meta_group_rank();
  y[128 + me] = cg::exclusive_scan(tile, 2) + 100 * tile.shfl(me, 3);
  y[192 + me] = tile.ballot(me % 2) + 1000 * cg::this_grid().thread_rank();
}
CASE(cooperative_groups) {
  Array<int, 256> y;
  use_groups<<<1, dim3(16, 4), 0, stream>>>(y.device);
  const int* found = y.fetch();
  for (int me = 0; me < 64; ++me) {
    EXPECT(found[me] == me / 8 * 64 + 28);
    EXPECT(found[64 + me] == found[63 - me] + me / 8 * 1000);
    EXPECT(found[128 + me] == me % 8 * 2 + 100 * (me / 8 * 8 + 3));
    EXPECT(found[192 + me] == 0xAA + 1000 * me);
  }
}
