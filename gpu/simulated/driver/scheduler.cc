#include "gpu/simulated/driver/scheduler.h"

#include <algorithm>
#include <utility>

namespace simulated_gpu {
namespace {

// A fiber outlives a launch, and finds the next one's scheduler here.
Scheduler* active = nullptr;

bool is_behind(const Trace& a, const Trace& b) {
  using Outward = std::reverse_iterator<void* const*>;
  return std::lexicographical_compare(
      Outward(a.frames + a.count), Outward(a.frames),
      Outward(b.frames + b.count), Outward(b.frames));
}

}  // namespace

Scheduler::Scheduler(const Launch& launch, Order& order)
    : config_(launch.config),
      registers_(*launch.registers),
      order_(order),
      threads_(volume(config_.blockDim)),
      warps_((threads_.size() + kWarpSize - 1) / kWarpSize) {
  for (size_t i = 0; i < threads_.size(); ++i) {
    threads_[i].position = position_in(config_.blockDim, i);
  }
}

void Scheduler::run(std::function<void()> thread) {
  run_thread_ = std::move(thread);
  registers_.grid_size = config_.gridDim;
  registers_.block_size = config_.blockDim;
  active = this, caller_ = running_fiber();
  if (advance()) switch_to(idle_fiber(serve));
}

// One fiber runs thread after thread, for as long as none of them waits.
void Scheduler::serve() {
  for (;;) {
    Scheduler& self = *active;
    self.current_->fiber = running_fiber();
    self.run_thread_();
    self.current_->fiber = nullptr;
    self.warps_[self.warp_].live &= ~self.lane_bit_;
    Fiber* const next = self.advance() ? self.current_->fiber : self.caller_;
    if (next) retire_for(next);
  }
}

void Scheduler::wait_in(unsigned Warp::* state) {
  warps_[warp_].*state |= lane_bit_;
  advance();
  switch_to(current_->fiber ? current_->fiber : idle_fiber(serve));
}

int Scheduler::meet_block(bool vote) {
  votes_ += vote;
  wait_in(&Warp::at_barrier);
  return last_votes_;
}

unsigned Scheduler::meet_warp(unsigned mask, uint64_t value, uint64_t* values) {
  if (!(mask & lane_bit_)) {
    fail("bad warp mask",
         "The lane %d calls a warp function with the mask %#x, which leaves it "
         "out.",
         __builtin_ctz(lane_bit_), mask);
  }
  current_->mask = mask, current_->value = value, current_->values = values;
  wait_in(&Warp::meeting);
  return current_->mask;
}

unsigned Scheduler::active_lanes() {
  const Trace calls;
  current_->calls = &calls;
  wait_in(&Warp::asking);
  return current_->mask;
}

void Scheduler::let_others_run() { wait_in(&Warp::resting); }

bool Scheduler::advance() {
  const auto any = [&](unsigned Warp::* state) {
    return std::any_of(warps_.begin(), warps_.end(),
                       [&](const Warp& warp) { return warp.*state; });
  };
  for (;;) {
    Warp& warp = warps_[warp_];
    if (warp.ready || release_meeting(warp) || release_asking(warp)) {
      lane_bit_ = warp.ready & -warp.ready;
      warp.ready ^= lane_bit_;
      current_ = &thread_of(lane_bit_);
      registers_.thread = current_->position;
      order_.switch_to(current_ - threads_.data());
      return true;
    }
    warp.ready = std::exchange(warp.resting, 0);
    if (++warp_ < warps_.size()) continue;
    warp_ = 0;
    if (any(&Warp::ready)) continue;
    if (any(&Warp::live)) {
      release_barrier();
    } else if (!start_block()) {
      return false;
    }
  }
}

bool Scheduler::start_block() {
  if (blocks_started_ == volume(config_.gridDim)) return false;
  registers_.block = position_in(config_.gridDim, blocks_started_++);
  order_.start_block();
  for (Warp& warp : warps_) warp.live = warp.ready = ~0u;
  Warp& last = warps_.back();
  last.live = last.ready >>= warps_.size() * kWarpSize - threads_.size();
  return true;
}

// A thread that has ended holds nobody up.
void Scheduler::release_barrier() {
  for (Warp& warp : warps_) {
    if (warp.at_barrier != warp.live) {
      fail("deadlock",
           "Threads of a kernel wait at a warp function for others that wait "
           "elsewhere. Each lane in a mask must make the same call.");
    }
    warp.ready = std::exchange(warp.at_barrier, 0);
  }
  last_votes_ = std::exchange(votes_, 0);
  order_.pass_barrier();
}

bool Scheduler::release_meeting(Warp& warp) {
  for (unsigned waiting = warp.meeting; waiting; waiting &= waiting - 1) {
    const unsigned mask = thread_of(waiting).mask, lanes = mask & warp.live;
    if (lanes & ~warp.meeting) continue;
    uint64_t values[kWarpSize] = {};
    bool agree = true;
    for (unsigned rest = lanes; rest; rest &= rest - 1) {
      agree &= thread_of(rest).mask == mask;
      values[__builtin_ctz(rest)] = thread_of(rest).value;
    }
    if (!agree) continue;
    for (unsigned rest = lanes; rest; rest &= rest - 1) {
      std::copy_n(values, kWarpSize, thread_of(rest).values);
      thread_of(rest).mask = lanes;
    }
    order_.meet(warp_, lanes, mask == ~0u);
    warp.meeting ^= warp.ready = lanes;
    return true;
  }
  return false;
}

// nvcc inlines a function, so lanes are together only if all their calls agree.
// Those that are furthest behind in the code go first, and may catch up.
bool Scheduler::release_asking(Warp& warp) {
  const Trace* first = nullptr;
  for (unsigned rest = warp.asking; rest; rest &= rest - 1) {
    const Trace* own = thread_of(rest).calls;
    if (!first || is_behind(*own, *first)) first = own, warp.ready = 0;
    if (!is_behind(*first, *own)) warp.ready |= rest & -rest;
  }
  for (unsigned rest = warp.ready; rest; rest &= rest - 1) {
    thread_of(rest).mask = warp.ready;
  }
  warp.asking ^= warp.ready;
  return warp.ready;
}

}  // namespace simulated_gpu
