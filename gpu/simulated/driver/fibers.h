// Stacks for the CUDA threads that wait. Only the queue's thread uses them.

#ifndef GPU_SIMULATED_DRIVER_FIBERS_H_
#define GPU_SIMULATED_DRIVER_FIBERS_H_

#include "gpu/simulated/driver/faults.h"

namespace simulated_gpu {

struct Fiber;

Range fiber_stacks();

// Outside any other fiber, this stands for the thread's own stack.
Fiber* running_fiber();

// Returns a fiber that has no work. A new one starts in `body`, which must not
// return. An old one goes on from its call of retire_for.
Fiber* idle_fiber(void (*body)());

void switch_to(Fiber* next);
// Makes the running fiber idle, and switches.
void retire_for(Fiber* next);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_FIBERS_H_
