// What the simulated GPU says of itself.

#ifndef GPU_SIMULATED_DRIVER_DEVICE_H_
#define GPU_SIMULATED_DRIVER_DEVICE_H_

#include "tfop_simulated_abi.h"

namespace simulated_gpu {

inline constexpr char kName[] = "tfop simulated GPU";
inline constexpr int kMajor = 8, kMinor = 0, kCudaVersion = 12090;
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
    case 97:
      return kMostSharedBytes;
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
      return kMajor;
    case 76:
      return kMinor;
    case 106:
      return 32;  // The blocks on a multiprocessor.
    default:
      return 0;
  }
}

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_DEVICE_H_
