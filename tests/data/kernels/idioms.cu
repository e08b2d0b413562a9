// Sound kernels whose threads share memory. None may raise an alarm.

#include "gpu/stream/stream.h"
#include "program.h"

__global__ void reduce_in_a_tree(int* x) {
  __shared__ int sums[256], unused;
  const int me = threadIdx.x;
  sums[me] = x[blockIdx.x * 256 + me];
  for (int by = 128; by > 0; by /= 2) {
    by >= 32 ? __syncthreads() : __syncwarp();
    if (me < by) sums[me] += sums[me + by];
  }
  if (me == 0) atomicAdd(&x[4095], unused = sums[0]);
}
CASE(tree) { EXPECT(run(reduce_in_a_tree, 4, 256)[4095] == 4095 + 1023 * 512); }

__global__ void set_one_value(int* x) {
  __shared__ int count;
  count = blockIdx.x + 1;
  x[1 + blockIdx.x * 128 + threadIdx.x] = count;
  if (threadIdx.x % 3) x[0] = 7;
}
CASE(two_writes_of_one_value) {
  const int* x = run(set_one_value, 4, 128);
  EXPECT(x[0] == 7 && x[512] == 4);
}

__global__ void multiply_by_swapping(int* x) {
  int old = x[1], assumed;
  do {
    assumed = old;
    old = atomicCAS(&x[1], assumed, assumed * 3 % 1009);
  } while (old != assumed);
}
CASE(read_before_compare_and_swap) {
  int expected = 1;
  for (int i = 0; i < 256; ++i) expected = expected * 3 % 1009;
  EXPECT(run(multiply_by_swapping, 4, 64)[1] == expected);
}

__global__ void raise_if_larger(int* x) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int value = i == 0 ? 1000 - threadIdx.x : i;
    if (value > x[0]) atomicMax(&x[0], value);
  }
}
CASE(read_before_maximum) { EXPECT(run(raise_if_larger, 2, 64)[0] == 1000); }

__global__ void add_under_a_lock(int* x) {
  if (threadIdx.x % warpSize) return;
  while (atomicCAS(&x[0], 0, 1)) {
  }
  __threadfence();
  x[1] += 2;
  __threadfence();
  atomicExch(&x[0], 0);
}
CASE(lock) { EXPECT(run(add_under_a_lock, 5, 128)[1] == 41); }

// The first warp waits for the last.
__global__ void hand_back(int* x) {
  volatile int* flag = x;
  if (threadIdx.x == 96) {
    x[1] = 42;
    __threadfence();
    *flag = 1;
  }
  if (threadIdx.x >= 32) return;
  while (*flag == 0) {
  }
  __threadfence();
  x[2 + threadIdx.x] = x[1];
}
CASE(flag) { EXPECT(run(hand_back, 1, 128)[33] == 42); }

template <bool kAllFence>
__global__ void sum_in_last_block(int* x) {
  __shared__ bool is_last;
  x[64 + blockIdx.x * 64 + threadIdx.x] = 1;
  if (kAllFence) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (!kAllFence) __threadfence();
    is_last = atomicAdd(&x[0], 1) == int(gridDim.x) - 1;
    __threadfence();
  }
  __syncthreads();
  for (unsigned i = 0; is_last && i < gridDim.x; ++i) {
    atomicAdd(&x[1], x[64 + i * 64 + threadIdx.x]);
  }
  if (is_last && threadIdx.x == 5) x[0] = 0;
}
CASE(last_block) {
  EXPECT(run(sum_in_last_block<true>, 9, 64)[1] == 1 + 9 * 64);
  EXPECT(run(sum_in_last_block<false>, 9, 64)[1] == 1 + 9 * 64);
}

// Each block takes the next ticket, and waits for the sum of the one before.
__global__ void look_back(int* x) {
  const int ticket = atomicAdd(&x[0], 1);
  volatile int* is_done = x + 1000;
  while (ticket && is_done[ticket - 1] != -1) {
  }
  __threadfence();
  x[1 + ticket] += ticket ? x[ticket] : 0;
  __threadfence();
  is_done[ticket] = -1;
}
CASE(chained_scan) { EXPECT(run(look_back, 40, 1)[40] == 820); }

__global__ void swap_within_halves(int* x) {
  __shared__ int values[32];
  const int me = threadIdx.x;
  values[me] = x[me];
  __syncwarp(me < 16 ? 0xFFFF : 0xFFFF0000);
  x[me] = values[me ^ 8];
}
CASE(half_of_a_warp) { EXPECT(run(swap_within_halves, 1, 32)[16] == 24); }

__global__ void write_bytes(int* x) {
  const int whole = x[blockIdx.x];
  __syncthreads();
  reinterpret_cast<char*>(x + blockIdx.x)[threadIdx.x] = whole + 1;
}
CASE(bytes_of_one_word) { EXPECT(run(write_bytes, 8, 4)[2] == 0x03030303); }

__shared__ int of_the_file;
__device__ int counter;
__constant__ int kSteps[2] = {3, 4};

__global__ void use_variables_of_the_file(int* x) {
  if (threadIdx.x == 0) of_the_file = kSteps[blockIdx.x];
  __syncthreads();
  atomicAdd(&counter, of_the_file);
}
__global__ void read_counter(int* x) { x[0] = counter; }
CASE(variables_of_the_file) {
  run(use_variables_of_the_file, 2, 10);
  EXPECT(run(read_counter, 1, 1)[0] == 70);
  const int step = 100;
  check(cudaMemcpyToSymbolAsync(kSteps, &step, 4, 4, cudaMemcpyHostToDevice,
                                stream));
  run(use_variables_of_the_file, 2, 10);
  EXPECT(run(read_counter, 1, 1)[0] == 70 + 1030);
}

__global__ void use_the_heap(int* x) {
  const int count = 1 + x[threadIdx.x];
  int* ones = new int[count];
  int* sums = static_cast<int*>(malloc(count * sizeof(int)));
  for (int i = 0; i < count; ++i) ones[i] = 1;
  for (int i = 0; i < count; ++i) sums[i] = ones[i] + (i ? sums[i - 1] : 0);
  x[threadIdx.x] = sums[count / 2];
  delete[] ones;
  free(sums);
}
CASE(heap) { EXPECT(run(use_the_heap, 1, 64)[63] == 33); }

// Nearly all of these atomics change nothing, yet the kernel waits for nobody.
__global__ void find_maximum_slowly(int* x) {
  for (int i = 0; i < 20000; ++i) atomicMax(&x[0], x[1 + i % 4095]);
}
CASE(long_loop) { EXPECT(run(find_maximum_slowly, 1, 64)[0] == 4095); }

__global__ void count_together(int* x) {
  if (threadIdx.x % 3) return;
  const unsigned lanes = __activemask();
  if (threadIdx.x % 32 == __ffs(lanes) - 1) atomicAdd(&x[0], __popc(lanes));
}
CASE(active_lanes) { EXPECT(run(count_together, 1, 100)[0] == 34); }

template <int kThreads>
__global__ void __launch_bounds__(kThreads) reverse(int* x) {
  extern __shared__ int large[];
  large[20000 + threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = large[20000 + kThreads - 1 - threadIdx.x];
}
CASE(opt_in_and_queries) {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  int most = 0, blocks = 0, threads = 0;
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                               0));
  EXPECT(size_t(most) == device.sharedMemPerBlockOptin);
  const auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  EXPECT(cudaFuncSetAttribute(reverse<96>, attribute, most + 1) != cudaSuccess);
  cudaGetLastError();
  check(cudaFuncSetAttribute(reverse<96>, attribute, 81000));
  check(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, reverse<96>));
  // A GPU may choose a smaller block, where more threads then fit.
  EXPECT(32 <= threads && threads <= 96 &&
         blocks >= device.multiProcessorCount);
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse<96>, 96,
                                                      81000));
  EXPECT(size_t(blocks) == device.sharedMemPerMultiprocessor / 81000);
  EXPECT(run(reverse<96>, 1, 96, 81000)[0] == 95);
}

// The work that `tfop port` moves keeps its place among slow work on a stream.
__global__ void add_slowly(int* x, int amount) {
  unsigned noise = threadIdx.x;
  for (int i = 0; i < 20000; ++i) noise = noise * noise + i;
  x[threadIdx.x] = 2 * x[threadIdx.x] + amount + (noise == 12345);
}
void run_as_old_code(bool is_in_a_scope) {
  Array<int, 32> x;
  if (is_in_a_scope) tfop::internal::current_stream = {true, stream};
  add_slowly<<<1, 32, 0, stream>>>(x.device, 7);
  check(cudaMemsetAsync(x.device, 0, 16 * sizeof(int), tfop::Stream()));
  add_slowly<<<1, 32, 0, tfop::Stream()>>>(x.device, 1);
  add_slowly<<<1, 32, 0, stream>>>(x.device, 2);
  {
    const tfop::DefaultStream in_order;
    add_slowly<<<1, 32, 0, tfop::Stream()>>>(x.device, 3);
  }
  add_slowly<<<1, 32, 0, stream>>>(x.device, 4);
  check(cudaMemcpyAsync(x.host, x.device, 32 * sizeof(int),
                        cudaMemcpyDeviceToHost, tfop::Stream::waited_for()));
  EXPECT(x.host[0] == 26 && x.host[31] == 26 + 7 * 16);
}
CASE(old_code_in_a_kernel_scope) { run_as_old_code(true); }
CASE(old_code_in_no_scope) { run_as_old_code(false); }
