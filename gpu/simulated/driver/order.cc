#include "gpu/simulated/driver/order.h"

#include <algorithm>

namespace simulated_gpu {

uint64_t Order::block_at(Time time) const {
  return std::upper_bound(block_starts_.begin(), block_starts_.end(), time) -
         block_starts_.begin() - 1;
}

void Order::start_block() { block_starts_.push_back(block_start_ = ++now_); }

void Order::pass_barrier() {
  barrier_ = ++now_;
  block_.received = last_receipt_;
  if (block_has_fenced()) block_.fenced = last_fence_;
}

void Order::meet(int warp, unsigned lanes, bool is_whole_warp) {
  ++now_;
  const auto for_each_thread = [&](auto visit) {
    for (unsigned rest = lanes; rest; rest &= rest - 1) {
      visit(warp * kWarpSize + __builtin_ctz(rest));
    }
  };
  if (last_fence_) {
    Time received = 0;
    for_each_thread([&](int each) {
      received = std::max(received, threads_[each].received);
      warps_[warp].fenced =
          std::max(warps_[warp].fenced, threads_[each].fenced);
    });
    for_each_thread([&](int each) { threads_[each].received = received; });
  }
  if (is_whole_warp) {
    warps_[warp].met = now_;
    return;
  }
  seen_.resize(threads_.size());
  std::array<Time, kWarpSize> joined = {};
  for_each_thread([&](int each) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      joined[lane] = std::max(joined[lane], seen_[each][lane]);
    }
    joined[each % kWarpSize] = now_;
  });
  for_each_thread([&](int each) { seen_[each] = joined; });
}

// A fence also covers what the thread has seen of its warp and of its block.
void Order::fence() {
  threads_[thread_].fenced = last_fence_ = ++now_;
  Warp& warp = warps_[thread_ / kWarpSize];
  warp.fenced = std::max(warp.fenced, warp.met);
  if (!seen_.empty()) {
    warp.fenced = std::max(warp.fenced, seen_[thread_][thread_ % kWarpSize]);
  }
  block_.fenced = std::max(block_.fenced, barrier_);
}

void Order::publish() {
  if (!block_has_fenced()) return;
  publish(thread_, threads_[thread_].fenced);
  publish(kFirstWarp + thread_ / kWarpSize, warps_[thread_ / kWarpSize].fenced);
  publish(kWholeBlock, block_.fenced);
}

void Order::publish(int source, Time until) {
  if (until < block_start_) return;
  auto& earlier = publications_[{block_starts_.size() - 1, source}];
  if (earlier.empty() || earlier.back().until < until) {
    earlier.push_back({until, ++now_});
  }
}

void Order::receive() { threads_[thread_].received = last_receipt_ = now_; }

bool Order::has_received(int thread, Time time) const {
  const Time received = std::max(threads_[thread_].received, block_.received);
  if (received < block_start_) return false;
  const uint64_t block = block_at(time);
  for (const int source :
       {thread, kFirstWarp + thread / kWarpSize, kWholeBlock}) {
    const auto found = publications_.find({block, source});
    if (found == publications_.end()) continue;
    const auto first = std::partition_point(
        found->second.begin(), found->second.end(),
        [&](Publication each) { return each.until <= time; });
    if (first != found->second.end() && first->at <= received) return true;
  }
  return false;
}

}  // namespace simulated_gpu
