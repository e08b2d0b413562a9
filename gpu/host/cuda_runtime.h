// Just enough of the CUDA runtime to run a kernel's source on the host, under a
// sanitizer. CUDA threads run one after another, so a kernel that needs
// __syncthreads, shared memory or warp functions does not compile here. Launch
// with cudaLaunchKernelEx, since <<<...>>> is not C++.

#ifndef GPU_HOST_CUDA_RUNTIME_H_
#define GPU_HOST_CUDA_RUNTIME_H_

#include <cstdlib>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __host__

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

inline dim3 gridDim, blockDim, blockIdx, threadIdx;

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorNoKernelImageForDevice = 209,
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };

struct CUstream_st {
  int launches = 0;
};
using cudaStream_t = CUstream_st*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

namespace host_cuda {

// A test sets this to make the next launch fail.
inline cudaError_t next_launch_error = cudaSuccess;

template <typename Function>
void ForEachIndex(dim3 size, dim3& index, Function function) {
  for (index.z = 0; index.z < size.z; ++index.z)
    for (index.y = 0; index.y < size.y; ++index.y)
      for (index.x = 0; index.x < size.x; ++index.x) function();
}

inline size_t Volume(dim3 size) { return size_t{size.x} * size.y * size.z; }

}  // namespace host_cuda

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config,
                               void (*kernel)(Parameters...),
                               Arguments... arguments) {
  using host_cuda::ForEachIndex;
  using host_cuda::Volume;
  if (host_cuda::next_launch_error != cudaSuccess) {
    return std::exchange(host_cuda::next_launch_error, cudaSuccess);
  }
  gridDim = config->gridDim;
  blockDim = config->blockDim;
  if (Volume(gridDim) == 0 || gridDim.x > 0x7fffffff || gridDim.y > 0xffff ||
      gridDim.z > 0xffff || Volume(blockDim) == 0 || Volume(blockDim) > 1024) {
    return cudaErrorInvalidConfiguration;
  }
  if (config->stream != nullptr) ++config->stream->launches;
  ForEachIndex(gridDim, blockIdx, [&] {
    ForEachIndex(blockDim, threadIdx, [&] { kernel(arguments...); });
  });
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorNoKernelImageForDevice:
      return "no kernel image is available for execution on the device";
  }
  return "unrecognized error code";
}

// Allocates exactly `bytes`, so that the sanitizer sees an access past the end.
template <typename T>
cudaError_t cudaMalloc(T** pointer, size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, bytes) != 0)
    return cudaErrorMemoryAllocation;
  *pointer = static_cast<T*>(memory);
  return cudaSuccess;
}

inline cudaError_t cudaFree(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                                   cudaMemcpyKind, cudaStream_t) {
  if (bytes != 0) std::memcpy(to, from, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }

#endif  // GPU_HOST_CUDA_RUNTIME_H_
