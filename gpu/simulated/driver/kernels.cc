// Runs an op's kernels, one block after another. A CUDA thread runs until it
// ends or waits for others. Only one that waits needs a stack of its own.

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/memory.h"

namespace simulated_gpu {
namespace {

constexpr size_t kStackBytes = 512 << 10;  // CUDA allows this much.
constexpr size_t kAllStackBytes = (kMostBlockThreads + 1) * kStackBytes;

uint64_t volume(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

uint3 position_in(dim3 size, uint64_t index) {
  return {unsigned(index % size.x), unsigned(index / size.x % size.y),
          unsigned(index / size.x / size.y)};
}

class Grid;
thread_local Grid* grid = nullptr;

class Grid {
 public:
  explicit Grid(const Launch& launch)
      : launch_(launch),
        registers_(*launch.registers),
        library_(library_around(launch.registers)),
        threads_(volume(launch.config.blockDim)) {}

  void run() {
    registers_.grid_size = launch_.config.gridDim;
    registers_.block_size = launch_.config.blockDim;
    for (uint64_t i = 0; i < volume(launch_.config.gridDim); ++i) {
      registers_.block = position_in(launch_.config.gridDim, i);
      std::fill_n(registers_.shared, launch_.config.dynamicSmemBytes,
                  kUnwritten);
      run_block();
    }
  }

  void access(const void* address, size_t bytes, bool is_write) {
    const uintptr_t at = uintptr_t(address);
    if (stacks_.holds(at) || bytes == 0) return;
    if (library_.holds(at)) {
      const size_t offset = at - uintptr_t(registers_.shared);
      const size_t limit = launch_.config.dynamicSmemBytes;
      if (offset >= sizeof registers_.shared || offset + bytes <= limit) return;
      fail(kOutOfBounds,
           "A kernel uses %zu bytes of dynamic shared memory, but its launch "
           "asks for %zu.",
           offset + bytes, limit);
    }
    if (range_of(launch_.closure, launch_.closure_bytes).holds(at)) return;
    if (!driver_.holds(at)) memory_.touch(range_of(address, bytes), is_write);
  }

  int meet_block(bool vote) {
    votes_ += vote;
    at_barrier_.push_back(current_);
    const int self = current_;
    pause(State::kAtBarrier);
    return threads_[self].votes;
  }

  unsigned meet_warp(unsigned mask, uint64_t value, uint64_t* values) {
    if (!(mask >> current_ % kWarpSize & 1)) {
      fail("bad warp mask",
           "The lane %d calls a warp function with the mask "
           "%#x, which leaves it out.",
           current_ % kWarpSize, mask);
    }
    Thread& thread = threads_[current_];
    thread.mask = mask, thread.value = value, thread.values = values;
    pause(State::kInWarp);
    return thread.mask;
  }

 private:
  enum class State { kReady, kAtBarrier, kInWarp, kEnded };

  struct Thread {
    State state;
    int fiber, votes;
    unsigned mask;
    uint64_t value, *values;
  };

  static char* all_stacks() {
    static void* const stacks =
        mmap(nullptr, kAllStackBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return static_cast<char*>(stacks);
  }

  void run_block() {
    if (controls.is_part_of_the_cpu) {
      // Sanitizers cannot follow a switch of stacks, so this starts no fiber.
      for (int thread = 0; thread < size(); ++thread) {
        switch_to(thread);
        launch_.run(launch_.closure);
      }
      return;
    }
    for (Thread& thread : threads_) thread.state = State::kReady;
    started_ = ended_ = fiber_count_ = 0;
    while (started_ < size()) start_fiber();
    while (ended_ < size()) {
      if (ready_.empty()) release_waiting();
      switch_to(ready_.front());
      ready_.pop_front();
      swapcontext(&scheduler_, &fibers_[threads_[current_].fiber]);
    }
  }

  void start_fiber() {
    if (fiber_count_ == int(fibers_.size())) fibers_.emplace_back();
    ucontext_t& fiber = fibers_[fiber_count_];
    getcontext(&fiber);
    fiber.uc_stack = {};
    fiber.uc_stack.ss_sp = all_stacks() + fiber_count_++ * kStackBytes;
    fiber.uc_stack.ss_size = kStackBytes;
    fiber.uc_link = &scheduler_;
    makecontext(&fiber, [] { grid->run_new_threads(); }, 0);
    swapcontext(&scheduler_, &fiber);
  }

  void run_new_threads() {
    while (started_ < size()) {
      switch_to(started_++);
      threads_[current_].fiber = fiber_count_ - 1;
      launch_.run(launch_.closure);
      threads_[current_].state = State::kEnded;
      ++ended_;
    }
  }

  void switch_to(int thread) {
    current_ = thread;
    registers_.thread = position_in(launch_.config.blockDim, thread);
  }

  void pause(State state) {
    threads_[current_].state = state;
    swapcontext(&fibers_[threads_[current_].fiber], &scheduler_);
  }

  void resume(int thread) {
    threads_[thread].state = State::kReady;
    ready_.push_back(thread);
  }

  // A thread that has ended holds nobody up. One warp runs as far as it can
  // before the next, so that a missing barrier shows.
  void release_waiting() {
    for (int thread = 0; thread < size(); ++thread) {
      if (threads_[thread].state == State::kInWarp && release_warp_of(thread)) {
        return;
      }
    }
    if (int(at_barrier_.size()) + ended_ < size()) {
      fail("deadlock",
           "Threads of a kernel wait at a warp function for others that wait "
           "elsewhere. Each lane in a mask must make the same call.");
    }
    std::sort(at_barrier_.begin(), at_barrier_.end());
    for (const int thread : at_barrier_) {
      threads_[thread].votes = votes_;
      resume(thread);
    }
    at_barrier_.clear();
    votes_ = 0;
  }

  bool release_warp_of(int thread) {
    const int first = thread / kWarpSize * kWarpSize;
    const int lanes = std::min(kWarpSize, size() - first);
    const unsigned mask = threads_[thread].mask;
    unsigned present = 0;
    uint64_t values[kWarpSize] = {};
    for (int lane = 0; lane < lanes; ++lane) {
      const Thread& other = threads_[first + lane];
      if (!(mask >> lane & 1) || other.state == State::kEnded) continue;
      if (other.state != State::kInWarp || other.mask != mask) return false;
      present |= 1u << lane, values[lane] = other.value;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (!(present >> lane & 1)) continue;
      std::copy_n(values, kWarpSize, threads_[first + lane].values);
      threads_[first + lane].mask = present;
      resume(first + lane);
    }
    return true;
  }

  int size() const { return threads_.size(); }

  const Launch& launch_;
  Registers& registers_;
  const Range library_, stacks_ = range_of(all_stacks(), kAllStackBytes);
  // A kernel reads the table of the driver's functions.
  const Range driver_ = library_around(&kStackBytes);
  DeviceAccess memory_;
  std::vector<Thread> threads_;
  std::deque<ucontext_t> fibers_;  // A context must not move.
  ucontext_t scheduler_;
  std::deque<int> ready_;
  std::vector<int> at_barrier_;
  int current_ = 0, started_ = 0, ended_ = 0, fiber_count_ = 0, votes_ = 0;
};

void check_size(const cudaLaunchConfig_t& config) {
  const dim3 blocks = config.gridDim, threads = config.blockDim;
  const char* problem = nullptr;
  if (!blocks.x || !blocks.y || !blocks.z || !threads.x || !threads.y ||
      !threads.z) {
    problem = "No size may be 0, so return early when a tensor is empty.";
  } else if (std::max(threads.x, threads.y) > kMostBlockThreads ||
             threads.z > 64 || volume(threads) > kMostBlockThreads) {
    problem = "A block has at most 1024 threads, and 64 along z.";
  } else if (blocks.x > INT32_MAX || std::max(blocks.y, blocks.z) > 65535) {
    problem = "A grid has under 2^31 blocks along x, and 65536 along y and z.";
  } else if (config.dynamicSmemBytes > kMostSharedBytes) {
    problem = "A block has at most 48 KB of shared memory.";
  }
  if (!problem) return;
  fail(kBadLaunch,
       "A kernel is launched with (%u, %u, %u) blocks of (%u, %u, %u) threads, "
       "and %zu bytes of shared memory. %s",
       blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z,
       config.dynamicSmemBytes, problem);
}

cudaError_t launch(const Launch& launch) {
  if (grid) fail(kUnsupported, "A kernel launches another kernel.");
  refuse_default(launch.config.stream, "A kernel is launched");
  check_size(launch.config);
  if (const int error =
          controls.on_launch ? controls.on_launch(launch.config, nullptr) : 0) {
    launch.destroy(launch.closure);
    return cudaError_t(error);
  }
  enqueue(launch.config.stream, "a kernel", [launch] {
    Grid running_grid(launch);
    grid = &running_grid;
    grid->run();
    grid = nullptr;
    launch.destroy(launch.closure);
  });
  return cudaSuccess;
}

void access(const void* address, size_t bytes, bool is_write) {
  if (grid) return grid->access(address, bytes, is_write);
  check_host_access(range_of(address, bytes));
}

void index_out_of_bounds() {
  if (!grid) return;
  fail(kOutOfBounds, "A kernel's index is outside a shared or a local array.");
}

void misaligned(const void* address) {
  if (!grid) return;
  fail("misaligned access",
       "A kernel uses the address %p for a type that needs a rounder one. A "
       "tensor may start anywhere, so test a pointer before a vector load.",
       address);
}

Grid& running_grid() {
  if (grid) return *grid;
  fail(kUnsupported, "A kernel is called with no launch, as a plain function.");
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Driver* tfop_simulated_attach(
    const void* inside) {
  static constexpr Driver kDriver = {
      launch,
      access,
      index_out_of_bounds,
      misaligned,
      [](bool vote) { return running_grid().meet_block(vote); },
      [](unsigned mask, uint64_t value, uint64_t (&values)[kWarpSize]) {
        return running_grid().meet_warp(mask, value, values);
      }};
  note_op_library(inside);
  return &kDriver;
}

Controls* tfop_simulated_controls() { return &controls; }

// tfop.testing calls this.
extern "C" [[gnu::visibility("default")]] void tfop_simulated_settle() {
  settle();
}

}  // namespace simulated_gpu
