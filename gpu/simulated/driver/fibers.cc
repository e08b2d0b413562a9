// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "gpu/simulated/driver/fibers.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <utility>

#include "tfop_simulated_abi.h"

namespace simulated_gpu {

// swapcontext makes a system call, so a context only serves for the start.
struct Fiber {
  jmp_buf state;
  ucontext_t* start;
  Fiber* next_idle;
};

namespace {

// CUDA allows 512 KB. The rest spreads the stacks over the cache's sets.
constexpr size_t kStackBytes = (512 << 10) + 1088;
constexpr size_t kAllStackBytes = kMostBlockThreads * kStackBytes;

Fiber own_stack;
Fiber *running = &own_stack, *idle = nullptr;
int fiber_count = 0;

}  // namespace

Range fiber_stacks() {
  static void* const stacks =
      mmap(nullptr, kAllStackBytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return range_of(stacks, kAllStackBytes);
}

Fiber* running_fiber() { return running; }

Fiber* idle_fiber(void (*body)()) {
  if (idle) return std::exchange(idle, idle->next_idle);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = {};
  start.uc_stack.ss_sp = reinterpret_cast<void*>(fiber_stacks().begin +
                                                 fiber_count++ * kStackBytes);
  start.uc_stack.ss_size = kStackBytes;
  makecontext(&start, body, 0);
  return new Fiber{{}, &start, nullptr};
}

void switch_to(Fiber* next) {
  if (next == running || _setjmp(running->state)) return;
  running = next;
  if (next->start) setcontext(std::exchange(next->start, nullptr));
  _longjmp(next->state, 1);
}

void retire_for(Fiber* next) {
  running->next_idle = std::exchange(idle, running);
  switch_to(next);
}

}  // namespace simulated_gpu
