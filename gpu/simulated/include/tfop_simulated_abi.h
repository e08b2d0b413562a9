// What crosses between an op's library and the simulated driver. The names and
// numbers that start with "cuda" are those of CUDA 12, as TensorFlow uses them
// too.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ABI_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ABI_H_

#include <cstddef>
#include <cstdint>

enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorNoKernelImageForDevice = 209,
  cudaErrorNotReady = 600,
  cudaErrorNotSupported = 801,
};
using cudaError_t = cudaError;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
      : x(x), y(y), z(z) {}
  constexpr dim3(uint3 size) : dim3(size.x, size.y, size.z) {}

  unsigned x, y, z;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

struct cudaDeviceProp {
  char name[256];
  char unused_identity[32];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  size_t memPitch;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], clockRate;
  size_t totalConstMem;
  int major, minor;
  char unused_alignments[20];
  int multiProcessorCount;
  char unused_textures[232];
  int maxThreadsPerMultiProcessor;
  char unused_features[404];
};

namespace simulated_gpu {

inline constexpr int kWarpSize = 32, kMostBlockThreads = 1024;
inline constexpr size_t kMostSharedBytes = 48 << 10;

// A kernel reads these, and the driver sets them. Each op library has its own.
struct Registers {
  uint3 thread, block;
  dim3 block_size, grid_size;
  // This is longer than a launch may ask for, so that an overrun lands inside
  // it.
  alignas(128) char shared[2 * kMostSharedBytes];
};

struct Launch {
  cudaLaunchConfig_t config;
  Registers* registers;
  // The closure is the kernel with its arguments. `run` is one CUDA thread.
  void* closure;
  size_t closure_bytes;
  void (*run)(void* closure);
  void (*destroy)(void* closure);
};

struct Driver {
  cudaError_t (*launch)(const Launch& launch);
  // A CUDA source calls this before each of its reads and writes.
  void (*access)(const void* address, size_t bytes, bool is_write);
  void (*index_out_of_bounds)();
  void (*misaligned)(const void* address);
  // Waits for the block. Returns how many of its threads gave `true`.
  int (*meet_block)(bool vote);
  // Waits for the lanes of `mask`. Returns those that came, with their values.
  unsigned (*meet_warp)(unsigned mask, uint64_t value,
                        uint64_t (&values)[kWarpSize]);
};

// The driver exports this under its own name. `inside` is any address in the
// op's library.
using Attach = const Driver*(const void* inside);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ABI_H_
