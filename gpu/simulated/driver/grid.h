// A kernel while it runs. Each of its accesses and waits passes through here.

#ifndef GPU_SIMULATED_DRIVER_GRID_H_
#define GPU_SIMULATED_DRIVER_GRID_H_

#include <vector>

#include "gpu/simulated/driver/memory.h"
#include "gpu/simulated/driver/races.h"
#include "gpu/simulated/driver/scheduler.h"
#include "gpu/simulated/driver/spins.h"

namespace simulated_gpu {

inline constexpr char kHowToOptIn[] =
    "For more, opt in with cudaFuncSetAttribute. gpu.launch does that where "
    "the "
    "dynamic memory alone is over 48 KB.";

// Notes that a variable of an op's library is __shared__.
void declare_shared(const volatile void* variable, size_t bytes);

// Notes memory that a kernel has from new or malloc.
void note_kernels_allocation(Range range);

class Grid {
 public:
  // `most_shared_bytes` limits static and dynamic shared memory together.
  Grid(const Launch& launch, size_t most_shared_bytes);

  void run();

  // These are the functions of Driver.
  void access(const void* address, size_t bytes, Access kind, const void* site);
  void begin_atomic(const void* address, size_t bytes, void* old_value,
                    bool is_conditional, const void* site);
  void end_atomic(void* address, size_t bytes, const void* new_value);
  void fence() { order_.fence(); }
  void see_new_shared_variable() { not_shared_ = {}; }

  // Call this to make the running thread wait.
  Scheduler& before_waiting();

 private:
  struct Shared {
    Range range;
    Time filled;  // A block finds the memory as if nothing had written it.
  };

  void take_step(const void* address, bool is_poll);
  void check(Range range, Access kind, const void* site);
  // Returns null if the range, in the op's library, is not shared memory.
  Shared* shared_memory_at(Range range);

  const Launch& launch_;
  const size_t most_shared_bytes_;
  size_t shared_bytes_;
  const Range library_, driver_, stacks_ = fiber_stacks();
  std::vector<Shared> shared_;
  Range not_shared_;  // This saves a search for each read of a constant.
  DeviceAccess memory_;
  Order order_;
  Scheduler scheduler_;
  Races races_;
  Spins spins_;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_GRID_H_
