// Finds two accesses to the same memory that nothing orders, where one is a
// write. Two idioms of that form are sound: threads may write the same value,
// and may read a value that they then try to change with an atomic function.

#ifndef GPU_SIMULATED_DRIVER_RACES_H_
#define GPU_SIMULATED_DRIVER_RACES_H_

#include <map>
#include <set>
#include <string>

#include "gpu/simulated/driver/order.h"
#include "gpu/simulated/driver/shadow.h"

namespace simulated_gpu {

class Races {
 public:
  Races(const cudaLaunchConfig_t& config, const Order& order)
      : config_(config), order_(order) {}

  // Takes an access that the running thread is about to make.
  void add(Range range, Access kind, const void* site, bool is_shared);
  // Takes an atomic function that is right even after a stale read.
  void excuse_reads_before(Range range);

  // Call this before another thread runs.
  void settle() {
    if (!doubt_.old_bytes.empty()) settle_doubt();
  }
  // Call this once the kernel has ended.
  void finish();

 private:
  struct Side {
    Use use;
    Access kind;
  };
  struct Race {
    Side later, earlier;
    bool is_shared;
  };
  // A Doubt is a write that races unless it leaves the bytes as they are.
  struct Doubt {
    Race race;
    Range range;
    std::string old_bytes;
  };

  bool is_settled(Use use, bool is_shared) const {
    return use.time < (is_shared ? order_.block_start() : 1) ||
           order_.comes_before(use.thread, use.time);
  }
  [[gnu::always_inline]] inline void add_to_cell(Shadow::Page& page, Range cell,
                                                 Side side, bool is_shared);
  // Returns whether the access may be one more write of the same value.
  bool check(const Shadow::Page& page, Range cell, Side side, bool is_shared);
  bool is_in_step(const Race& race) const;
  void settle_doubt();
  std::string describe(Side side) const;
  [[noreturn]] void report(const Race& race) const;

  const cudaLaunchConfig_t config_;
  const Order& order_;
  Shadow shadow_;
  Doubt doubt_ = {};
  // These have the reads that race only with atomic functions, by their sites.
  std::map<const void*, Race> stale_reads_;
  std::set<const void*> excused_sites_;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_RACES_H_
