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
inline constexpr int kRegisters = 1 << 16, kKilohertz = 1000000;

// By CUDA's number for it.
inline int attribute(int number) {
  switch (number) {
    case 1:
    case 2:
    case 3:
      return kMostBlockThreads;
    case 4:
      return 64;  // A block's depth.
    case 5:
      return INT32_MAX;  // A grid's width.
    case 6:
    case 7:
      return 65535;
    case 8:
    case 81:
      return kMostSharedBytes;
    case 97:
      return controls.most_shared_bytes_on_request;
    case 10:
      return kWarpSize;
    case 12:
    case 82:
      return kRegisters;
    case 13:
    case 36:
      return kKilohertz;
    case 16:
      return kMultiprocessors;
    case 37:
      return 256;  // The bits of the memory's bus.
    case 38:
      return 1 << 20;  // The bytes of the cache.
    case 39:
      return kMultiprocessorThreads;
    case 41:
    case 102:
      return 1;  // Unified addresses, and virtual memory.
    case 75:
      return controls.capability / 10;
    case 76:
      return controls.capability % 10;
    case 106:
      return 32;  // The blocks on a multiprocessor.
    default:
      return 0;
  }
}

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_DEVICE_H_
