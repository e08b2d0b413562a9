// A kernel's attributes and occupancy. Its registers and its static shared
// memory are not known here, so they limit nothing.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_KERNEL_QUERIES_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_KERNEL_QUERIES_H_

#include "cuda_runtime_api.h"
#include "tfop_simulated/launches.h"

enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout,
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1 = 0,
  cudaSharedmemCarveoutMaxShared = 100,
};
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual,
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion;
};

namespace simulated_gpu {

template <typename T>
struct Zeros {
  const T& get() const { return *reinterpret_cast<const T*>(bytes); }

  alignas(T) char bytes[sizeof(T)] = {};
};

// The kernel returns before it reads its arguments.
template <typename... Parameters>
int most_threads_of(void (*kernel)(Parameters...)) {
  if (!driver) return 0;
  return driver->most_threads_of(
      closure_of([=] { kernel(Zeros<Parameters>().get()...); }));
}
inline int most_threads_of(const void*) { return kMostBlockThreads; }

inline int attribute_of_device(cudaDeviceAttr attribute) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}

inline cudaError_t presence() {
  return driver ? cudaSuccess : cudaErrorNoDevice;
}

}  // namespace simulated_gpu

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute,
                                 int value) {
  using namespace simulated_gpu;
  if (!driver || attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) {
    return presence();
  }
  return driver->allow_shared_bytes((const void*)kernel, value);
}

template <typename Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel*, cudaFuncCache) {
  return simulated_gpu::presence();
}

template <typename Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* result, Kernel* kernel) {
  using namespace simulated_gpu;
  const int version =
      10 * attribute_of_device(cudaDevAttrComputeCapabilityMajor) +
      attribute_of_device(cudaDevAttrComputeCapabilityMinor);
  *result = {0, 0, 0, most_threads_of(kernel), 32, version, version};
  return presence();
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                          Kernel kernel,
                                                          int threads,
                                                          size_t shared_bytes) {
  using namespace simulated_gpu;
  if (threads <= 0) return cudaErrorInvalidValue;
  *blocks = threads > most_threads_of(kernel)
                ? 0
                : attribute_of_device(cudaDevAttrMaxBlocksPerMultiprocessor);
  const auto limit = [&](cudaDeviceAttr whole, size_t each) {
    const int fit = each ? attribute_of_device(whole) / each : *blocks;
    if (fit < *blocks) *blocks = fit;
  };
  limit(cudaDevAttrMaxThreadsPerMultiProcessor,
        (threads + kWarpSize - 1) / kWarpSize * kWarpSize);
  limit(cudaDevAttrMaxSharedMemoryPerMultiprocessor, shared_bytes);
  return presence();
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads,
                                               Kernel kernel,
                                               size_t shared_bytes = 0,
                                               int most_threads = 0) {
  using namespace simulated_gpu;
  *blocks = 0, *threads = most_threads_of(kernel);
  if (most_threads && most_threads < *threads) *threads = most_threads;
  const cudaError_t error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      blocks, kernel, *threads, shared_bytes);
  *blocks *= attribute_of_device(cudaDevAttrMultiProcessorCount);
  return error;
}

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_KERNEL_QUERIES_H_
