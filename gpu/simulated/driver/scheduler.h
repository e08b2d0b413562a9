// Runs a kernel's threads, one block after another. A thread runs until it ends
// or waits, and a warp runs as far as it can before the next one.

#ifndef GPU_SIMULATED_DRIVER_SCHEDULER_H_
#define GPU_SIMULATED_DRIVER_SCHEDULER_H_

#include <functional>
#include <vector>

#include "gpu/simulated/driver/fibers.h"
#include "gpu/simulated/driver/order.h"

namespace simulated_gpu {

inline uint64_t volume(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

inline uint3 position_in(dim3 size, uint64_t index) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

class Scheduler {
 public:
  Scheduler(const Launch& launch, Order& order);

  void run(std::function<void()> thread);

  // The running thread calls these. The first three are those of Driver.
  int meet_block(bool vote);
  unsigned meet_warp(unsigned mask, uint64_t value, uint64_t* values);
  unsigned active_lanes();
  void let_others_run();

 private:
  struct Thread {
    uint3 position;
    Fiber* fiber;  // It is null unless the thread is under way.
    unsigned mask;
    uint64_t value, *values;
    const Trace* calls;  // These have led to its active_lanes.
  };
  // Each of these is a set of lanes. Only the running lane is in `live` alone.
  struct Warp {
    unsigned live, ready, meeting, asking, at_barrier, resting;
  };

  static void serve();
  void wait_in(unsigned Warp::* state);
  // Chooses the next thread, and returns false once the grid has ended.
  bool advance();
  bool start_block();
  void release_barrier();
  bool release_meeting(Warp& warp);
  bool release_asking(Warp& warp);
  Thread& thread_of(unsigned lanes) {
    return threads_[warp_ * kWarpSize + __builtin_ctz(lanes)];
  }

  const cudaLaunchConfig_t config_;
  Registers& registers_;
  Order& order_;
  std::function<void()> run_thread_;
  Fiber* caller_ = nullptr;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  Thread* current_ = nullptr;
  unsigned lane_bit_ = 0;
  size_t warp_ = 0;
  uint64_t blocks_started_ = 0;
  int votes_ = 0, last_votes_ = 0;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_SCHEDULER_H_
