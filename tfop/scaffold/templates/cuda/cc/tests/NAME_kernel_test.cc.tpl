// Runs the CUDA kernel's source on the host, through gpu/host/cuda_runtime.h.

#include <cstdio>
#include <numeric>
#include <vector>

#include "../kernels/${name}.h"

namespace ops = ${scope};

bool IsRight(int64_t size, cudaStream_t stream) {
  std::vector<double> x(size), y(size, -1);
  std::iota(x.begin(), x.end(), 1);
  if (ops::Launch(x.data(), y.data(), size, stream)) return false;
  for (double& value : x) value *= value;
  return x == y;
}

int main() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int failures = 0;
  for (int size : {0, 1, 255, 256, 257, 100003}) {
    if (IsRight(size, stream)) continue;
    std::printf("FAILED with %d elements\n", size);
    ++failures;
  }
  cudaStreamDestroy(stream);
  return failures;
}
