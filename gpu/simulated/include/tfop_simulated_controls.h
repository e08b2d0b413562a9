// How a C++ test sets up the simulated GPU, and watches what it is asked to do.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CONTROLS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CONTROLS_H_

#include <string_view>

#include "tfop_simulated_abi.h"

namespace simulated_gpu {

// This describes a launch of a cubin or of PTX, which cannot run here.
struct MachineCode {
  std::string_view image, entry, parameters;
};

struct Controls {
  // With this, device memory is the CPU's own, where a sanitizer can watch it.
  // All work runs at once on the caller's thread, and no CUDA thread can wait.
  bool is_part_of_the_cpu = false;
  int capability = 80;
  int most_shared_bytes = kMostOptedInBytes;  // A kernel may opt in to this.
  // This sees each call that loads or launches machine code, or that asks about
  // a context. The call fails if the result is not 0.
  int (*on_call)(const char* function) = nullptr;
  // This sees each launch, and returns its error. `code` is null for a kernel
  // that is C++. While this is set, machine code is dropped and not refused.
  int (*on_launch)(const cudaLaunchConfig_t& config,
                   const MachineCode* code) = nullptr;
};

extern "C" [[gnu::visibility("default")]] Controls* tfop_simulated_controls();

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CONTROLS_H_
