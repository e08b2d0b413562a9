// Knows which accesses of one kernel a real GPU makes before which others.
//
// Time advances whenever threads synchronise. An earlier access comes before
// the running thread if it is that thread's own, or if a barrier, a warp
// function or a publication lies between them. A thread publishes with a fence
// and then an atomic or volatile write. Any later atomic or volatile read
// receives that, whatever its address.

#ifndef GPU_SIMULATED_DRIVER_ORDER_H_
#define GPU_SIMULATED_DRIVER_ORDER_H_

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "tfop_simulated_abi.h"

namespace simulated_gpu {

using Time = uint64_t;

class Order {
 public:
  explicit Order(int block_threads)
      : threads_(block_threads), warps_(block_threads / kWarpSize + 1) {}

  Time now() const { return now_; }
  Time block_start() const { return block_start_; }
  int thread() const { return thread_; }
  bool block_has_fenced() const { return last_fence_ >= block_start_; }
  // Returns the number of the block that ran at that time.
  uint64_t block_at(Time time) const;

  bool comes_before(int thread, Time time) const {
    if (time >= block_start_) {
      if (thread == thread_ || time < barrier_) return true;
      if (thread / kWarpSize == thread_ / kWarpSize && has_met(thread, time)) {
        return true;
      }
    }
    return !publications_.empty() && has_received(thread, time);
  }

  void start_block();
  void switch_to(int thread) { thread_ = thread; }
  void pass_barrier();
  void meet(int warp, unsigned lanes, bool is_whole_warp);
  void fence();
  void publish();
  void receive();

 private:
  // What has been done before `until` is known to whoever receives after `at`.
  struct Publication {
    Time until, at;
  };
  // A Source is a block's number with a thread, a warp or kWholeBlock.
  using Source = std::pair<uint64_t, int>;
  static constexpr int kFirstWarp = kMostBlockThreads, kWholeBlock = -1;

  // Each time here is stale if it lies before the block's start.
  struct Progress {
    Time fenced = 0, received = 0;
  };
  struct Warp {
    Time met = 0;     // The whole warp last met at this time.
    Time fenced = 0;  // A fence covers all that it did before this.
  };

  bool has_met(int thread, Time time) const {
    return time < warps_[thread / kWarpSize].met ||
           (!seen_.empty() && time < seen_[thread_][thread % kWarpSize]);
  }
  bool has_received(int thread, Time time) const;
  void publish(int source, Time until);

  Time now_ = 0, block_start_ = 0, barrier_ = 0;
  Time last_fence_ = 0, last_receipt_ = 0;
  Progress block_;
  int thread_ = 0;
  std::vector<Time> block_starts_;
  std::vector<Progress> threads_;
  std::vector<Warp> warps_;
  // For each thread, this has how far it has seen each lane of its warp.
  std::vector<std::array<Time, kWarpSize>> seen_;
  std::map<Source, std::vector<Publication>> publications_;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_ORDER_H_
