// Ordinary kernels, with which simulator.py times the simulated GPU.

#include "tests/data/kernels/program.h"

constexpr int kSize = 1 << 20, kSide = 128, kTile = 16;

template <typename Kernel>
void repeat(Kernel kernel, dim3 blocks, dim3 threads, int launches) {
  Array<float, kSize> x(position), y;
  for (int i = 0; i < launches; ++i) {
    kernel<<<blocks, threads, 0, stream>>>(x.device, y.device);
  }
  y.fetch();
}

__global__ void scale(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i];
}
CASE(elementwise) { repeat(scale, kSize / 256, 256, 8); }
CASE(small_launches) { repeat(scale, 1, 256, 2000); }

__global__ void blur(const float* x, float* y) {
  for (int i = 4 + threadIdx.x; i < kSize - 4; i += blockDim.x) {
    float sum = 0;
    for (int offset = -4; offset <= 4; ++offset) sum += x[i + offset];
    y[i] = sum;
  }
}
CASE(stencil) { repeat(blur, 1, 256, 2); }

__global__ void add_up(const float* x, float* y) {
  float sum = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % 32 == 0) atomicAdd(y, sum);
}
CASE(shuffles) { repeat(add_up, kSize / 1024, 256, 1); }

__global__ void count(const float* x, float* y) {
  atomicAdd(&y[int(x[blockIdx.x * blockDim.x + threadIdx.x]) * 37 % 1000],
            1.0f);
}
CASE(histogram) { repeat(count, kSize / 256, 256, 4); }

__global__ void multiply(const float* x, float* y) {
  __shared__ float a[kTile][kTile], b[kTile][kTile];
  const int i = threadIdx.y, j = threadIdx.x;
  const int row = blockIdx.y * kTile + i, column = blockIdx.x * kTile + j;
  float sum = 0;
  for (int start = 0; start < kSide; start += kTile) {
    a[i][j] = x[row * kSide + start + j];
    b[i][j] = x[(start + i) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a[i][k] * b[k][j];
    __syncthreads();
  }
  y[row * kSide + column] = sum;
}
CASE(tiled_product) {
  repeat(multiply, dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile), 4);
}
