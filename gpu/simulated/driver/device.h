// What the simulated GPU says of itself.

#ifndef GPU_SIMULATED_DRIVER_DEVICE_H_
#define GPU_SIMULATED_DRIVER_DEVICE_H_

#include "tfop_simulated_controls.h"

// Lets a test see the call of the function that it stands in, and make it fail.
#define RETURN_IF_TEST_FAILS_IT()                                          \
  if (const int error = controls.on_call ? controls.on_call(__func__) : 0) \
  return error

namespace simulated_gpu {

inline Controls controls;

// TensorFlow and XLA use only the primary context. A test may create others.
struct Context {
  uint64_t id;  // A reset changes it.
};
inline Context primary_context = {1};
inline thread_local Context* current_context = nullptr;

inline constexpr char kName[] = "tfop simulated GPU";
inline constexpr int kCudaVersion = 12090;
// TensorFlow ignores a GPU with fewer, if there is a larger one.
inline constexpr int kMultiprocessors = 8, kMultiprocessorThreads = 2048;
inline constexpr int kMultiprocessorBlocks = 32,
                     kMultiprocessorBytes = 164 << 10;
inline constexpr int kRegisters = 1 << 16, kKilohertz = 1000000;

// The numbers are those of CUdevice_attribute.
inline int attribute(int number) {
  const struct {
    int number, value;
  } attributes[] = {
      {1, kMostBlockThreads},            // MAX_THREADS_PER_BLOCK
      {2, kMostBlockThreads},            // MAX_BLOCK_DIM_X
      {3, kMostBlockThreads},            // MAX_BLOCK_DIM_Y
      {4, 64},                           // MAX_BLOCK_DIM_Z
      {5, INT32_MAX},                    // MAX_GRID_DIM_X
      {6, 65535},                        // MAX_GRID_DIM_Y
      {7, 65535},                        // MAX_GRID_DIM_Z
      {8, kMostSharedBytes},             // MAX_SHARED_MEMORY_PER_BLOCK
      {10, kWarpSize},                   // WARP_SIZE
      {12, kRegisters},                  // MAX_REGISTERS_PER_BLOCK
      {13, kKilohertz},                  // CLOCK_RATE
      {16, kMultiprocessors},            // MULTIPROCESSOR_COUNT
      {36, kKilohertz},                  // MEMORY_CLOCK_RATE
      {37, 256},                         // GLOBAL_MEMORY_BUS_WIDTH
      {38, 1 << 20},                     // L2_CACHE_SIZE
      {39, kMultiprocessorThreads},      // MAX_THREADS_PER_MULTIPROCESSOR
      {41, 1},                           // UNIFIED_ADDRESSING
      {75, controls.capability / 10},    // COMPUTE_CAPABILITY_MAJOR
      {76, controls.capability % 10},    // COMPUTE_CAPABILITY_MINOR
      {81, kMultiprocessorBytes},        // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
      {82, kRegisters},                  // MAX_REGISTERS_PER_MULTIPROCESSOR
      {97, controls.most_shared_bytes},  // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
      {102, 1},                          // VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
      {106, kMultiprocessorBlocks},      // MAX_BLOCKS_PER_MULTIPROCESSOR
  };
  for (const auto& each : attributes) {
    if (each.number == number) return each.value;
  }
  return 0;
}

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_DEVICE_H_
