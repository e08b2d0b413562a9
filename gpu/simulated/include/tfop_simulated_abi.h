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
  cudaErrorLaunchOutOfResources = 701,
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

enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged,
};

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
};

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
  char unused_caches[12];
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor;
  char unused_memory[44];
  size_t sharedMemPerBlockOptin;
  char unused_access[8];
  int maxBlocksPerMultiProcessor;
  char unused_features[316];
};

enum cudaDeviceAttr {
  cudaDevAttrMaxThreadsPerBlock = 1,
  cudaDevAttrMaxBlockDimX,
  cudaDevAttrMaxBlockDimY,
  cudaDevAttrMaxBlockDimZ,
  cudaDevAttrMaxGridDimX,
  cudaDevAttrMaxGridDimY,
  cudaDevAttrMaxGridDimZ,
  cudaDevAttrMaxSharedMemoryPerBlock,
  cudaDevAttrWarpSize = 10,
  cudaDevAttrMaxRegistersPerBlock = 12,
  cudaDevAttrClockRate,
  cudaDevAttrMultiProcessorCount = 16,
  cudaDevAttrMemoryClockRate = 36,
  cudaDevAttrGlobalMemoryBusWidth,
  cudaDevAttrL2CacheSize,
  cudaDevAttrMaxThreadsPerMultiProcessor,
  cudaDevAttrUnifiedAddressing = 41,
  cudaDevAttrComputeCapabilityMajor = 75,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrMaxSharedMemoryPerMultiprocessor = 81,
  cudaDevAttrMaxRegistersPerMultiprocessor,
  cudaDevAttrCooperativeLaunch = 95,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
  cudaDevAttrMaxBlocksPerMultiprocessor = 106,
};

namespace simulated_gpu {

inline constexpr int kWarpSize = 32, kMostBlockThreads = 1024;
// A kernel must opt in to more than the first. The second is an A100's limit.
inline constexpr size_t kMostSharedBytes = 48 << 10;
inline constexpr size_t kMostOptedInBytes = 163 << 10;

// A kernel reads these, and the driver sets them. Each op library has its own.
struct Registers {
  uint3 thread, block;
  dim3 block_size, grid_size;
};

// This is longer than a launch may ask for, so that an overrun lands inside it.
struct DynamicShared {
  alignas(128) char bytes[2 * kMostOptedInBytes];
};

// A Closure is a kernel with its arguments. `run` is one CUDA thread.
struct Closure {
  void* data;
  size_t bytes;
  void (*run)(void* data);
  void (*destroy)(void* data);
};

struct Launch {
  cudaLaunchConfig_t config;
  Registers* registers;
  DynamicShared* shared;
  Closure closure;
  bool has_function_pointer;  // One is among the kernel's arguments.
};

enum class Access : uint8_t {
  kRead,
  kWrite,
  kVolatileRead,
  kVolatileWrite,
  kAtomic
};

struct Driver {
  cudaError_t (*launch)(const Launch& launch);
  // Each kernel starts with this, and returns at once if it gives false. That
  // lets the driver ask a kernel for its launch bound.
  bool (*enter_kernel)(int most_threads);
  int (*most_threads_of)(const Closure& closure);
  cudaError_t (*allow_shared_bytes)(const void* kernel, int bytes);
  void (*declare_shared)(const volatile void* variable, size_t bytes);
  void (*note_allocation)(const void* memory, size_t bytes);

  // A CUDA source calls this before each read and write outside these stacks.
  // `site` is the address of its code.
  uintptr_t stacks, stack_bytes;
  void (*access)(const void* address, size_t bytes, Access kind,
                 const void* site);
  void (*index_out_of_bounds)();
  void (*misaligned)(const void* address);

  // No other thread runs between these two. A conditional function, such as
  // atomicCAS, stays right if its thread has read a stale value before it.
  void (*begin_atomic)(const void* address, size_t bytes, void* old_value,
                       bool is_conditional);
  void (*end_atomic)(void* address, size_t bytes, const void* new_value);
  void (*fence)();
  // Waits for the block. Returns how many of its threads gave `true`.
  int (*meet_block)(bool vote);
  // Waits for the lanes of `mask`. Returns those that came, with their values.
  unsigned (*meet_warp)(unsigned mask, uint64_t value,
                        uint64_t (&values)[kWarpSize]);
  // Returns the lanes that make this very call together.
  unsigned (*active_lanes)();
  // Names a fault, and ends the process.
  void (*fail)(const char* kind, const char* message);
};

// The driver exports this under its own name. `inside` is any address in the
// op's library.
using Attach = const Driver*(const void* inside);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ABI_H_
