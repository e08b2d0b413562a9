// Kernels that are wrong. A race marks its two lines with the name of its case.

#include <cub/block/block_reduce.cuh>

#include "program.h"

// One thread after another, this gives the right result.
__global__ void broadcast(int* x) {
  __shared__ int first;
  if (threadIdx.x == 0) first = x[1];  // race: missing_barrier
  x[256 + threadIdx.x] = first;        // race: missing_barrier
}
CASE(missing_barrier) { EXPECT(run(broadcast, 1, 256)[511] == 1); }

// Here the write comes last.
__global__ void overwrite(int* x) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[(threadIdx.x + 32) % 64 | 32];  // race: early_reuse
  tile[threadIdx.x] = -1;                               // race: early_reuse
}
CASE(early_reuse) { EXPECT(run(overwrite, 1, 64, 256)[0] == 32); }

__global__ void add_plainly(int* x) {
  const int sum = x[0] + 1;  // race: missing_atomic
  x[0] = sum;                // race: missing_atomic
}
CASE(missing_atomic) { EXPECT(run(add_plainly, 1, 256)[0] == 256); }

__global__ void add_in_blocks(int* x) {
  __syncthreads();
  if (threadIdx.x == 0) x[0] += 1;  // race: missing_atomic_between_blocks
}
CASE(missing_atomic_between_blocks) {
  EXPECT(run(add_in_blocks, 64, 32)[0] == 64);
}

__global__ void write_own_number(int* x) {
  x[0] = blockIdx.x;  // race: two_values
}
CASE(two_values) { EXPECT(run(write_own_number, 8, 1)[0] == 7); }

__global__ void clear_late(int* x) {
  if (blockIdx.x + threadIdx.x == 0) x[1] = 0;  // race: clear_and_add
  __syncthreads();
  atomicAdd(&x[1], 1);  // race: clear_and_add
}
CASE(clear_and_add) { EXPECT(run(clear_late, 64, 32)[1] == 2048); }

__global__ void read_sum_early(int* x) {
  atomicAdd(&x[0], 1);                  // race: sum_read_early
  if (threadIdx.x == 255) x[1] = x[0];  // race: sum_read_early
}
CASE(sum_read_early) { EXPECT(run(read_sum_early, 1, 256)[1] == 256); }

__global__ void take_slot(int* x) {
  const int slot = x[0];  // race: read_then_add
  atomicAdd(&x[0], 1);    // race: read_then_add
  x[1 + slot] = -1;
}
CASE(read_then_add) { EXPECT(run(take_slot, 1, 64)[64] == -1); }

__global__ void trust_the_warp(int* x) {
  __shared__ volatile int sums[64];
  const int me = threadIdx.x;
  sums[me] = x[me], sums[me + 32] = 0;
  __syncwarp();
  for (int by = 16; by > 0; by /= 2) {
    sums[me] = sums[me] + sums[me + by];  // race: lanes_in_step
  }
  x[me] = sums[me];
}
CASE(lanes_in_step) { EXPECT(run(trust_the_warp, 1, 32)[0] == 496); }

__global__ void meet_the_wrong_half(int* x) {
  __shared__ int values[32];
  const int me = threadIdx.x;
  values[me] = x[me];  // race: other_half_of_the_warp
  __syncwarp(me < 16 ? 0xFFFF : 0xFFFF0000);
  x[me] = values[me ^ 16];  // race: other_half_of_the_warp
}
CASE(other_half_of_the_warp) {
  EXPECT(run(meet_the_wrong_half, 1, 32)[0] == 16);
}

__global__ void sum_in_last_block(int* x) {
  x[1 + blockIdx.x] = 1;  // race: missing_fence
  if (atomicAdd(&x[0], 1) < int(gridDim.x) - 1) return;
  int sum = 0;
  for (int i = 1; i <= int(gridDim.x); ++i) sum += x[i];  // race: missing_fence
  x[100] = sum;
}
CASE(missing_fence) { EXPECT(run(sum_in_last_block, 64, 1)[100] == 64); }

__global__ void overlap_a_vector(int* x) {
  if (blockIdx.x == 0) {
    reinterpret_cast<int4*>(x)[0] = {5, 5, 5, 5};  // race: byte_of_a_vector
  } else {
    x[8] = reinterpret_cast<char*>(x)[12];  // race: byte_of_a_vector
  }
}
CASE(byte_of_a_vector) { EXPECT(run(overlap_a_vector, 2, 1)[8] == 5); }

__global__ void shift_in_place(int* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int next = x[i + 1];  // race: in_place
  __syncthreads();
  x[i] = next;  // race: in_place
}
CASE(in_place) { EXPECT(run(shift_in_place, 15, 256)[255] == 256); }

__global__ void wait_plainly(int* x) {
  while (x[0] == 0) {
  }
}
CASE(endless_plain_wait) { run(wait_plainly, 1, 1); }

__global__ void wait_for_nobody(int* x) {
  while (atomicAdd(&x[0], 0) == 0) x[1 + threadIdx.x] += 1;
}
CASE(endless_wait) { run(wait_for_nobody, 1, 64); }

__global__ void vote_for_ever(int* x) {
  while (__any_sync(~0u, *(volatile int*)x == 0)) __syncthreads();
}
CASE(endless_votes) { run(vote_for_ever, 1, 64); }

__global__ void probe_a_full_table(int* x) {
  for (int i = 0; atomicCAS(&x[i], -1, 5) != -1;) i = (i + 1) % 4096;
}
CASE(endless_search) { run(probe_a_full_table, 1, 1); }

__global__ void __launch_bounds__(128, 2) bounded(int* x) {
  x[threadIdx.x] = 0;
}
CASE(launch_bounds) { run(bounded, 1, 256); }

__global__ void use_both(int* x) {
  __shared__ int fixed[8192];
  extern __shared__ int sized[];
  fixed[threadIdx.x * 256] = sized[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = fixed[(threadIdx.x ^ 1) * 256] + sized[threadIdx.x ^ 1];
}
CASE(static_and_dynamic_shared) { run(use_both, 1, 32, 32 << 10); }
CASE(shared_with_no_opt_in) { run(overwrite, 1, 32, 64 << 10); }
CASE(shared_past_the_opt_in) {
  check(cudaFuncSetAttribute(
      overwrite, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
  run(overwrite, 1, 32, 64 << 10);
}
CASE(large_block) { run(broadcast, 1, 2048); }
CASE(tall_grid) { run(broadcast, dim3(1, 65536), 1); }
CASE(empty_grid) { run(broadcast, 0, 1); }

__global__ void look_up(int* x, const int* table) { x[0] = table[1]; }
CASE(host_array) {
  static const int table[] = {1, 2, 3};
  Array<int, 1> x;
  look_up<<<1, 1, 0, stream>>>(x.device, table);
  x.fetch();
}

__host__ __device__ int twice(int x) { return 2 * x; }
__global__ void apply(int* x, int (*function)(int)) { x[0] = function(x[0]); }
CASE(host_function) {
  Array<int, 1> x;
  apply<<<1, 1, 0, stream>>>(x.device, twice);
  x.fetch();
}

__global__ void add_off_centre(int* x) {
  atomicAdd(reinterpret_cast<unsigned long long*>(x + 1), 1);
}
CASE(misaligned_atomic) { run(add_off_centre, 1, 1); }

__global__ void give_up(int* x) {
  if (x[1]) __trap();
}
CASE(trap) { run(give_up, 1, 1); }

__global__ void sum_128(int* x) {
  const int sum = cub::BlockReduce<int, 128>().Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) x[0] = sum;
}
CASE(cub_of_another_size) { EXPECT(run(sum_128, 1, 256)[0] == 255 * 128); }
