#include "gpu/simulated/driver/grid.h"

#include <unwind.h>

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace simulated_gpu {
namespace {

// No address has this bit.
constexpr uintptr_t kFromHost = uintptr_t{1} << 55;

std::mutex mutex;
auto& shared_variables = *new std::map<uintptr_t, Range>;

// Returns the shared variable at the address, or else the gap between two.
std::pair<Range, bool> shared_variable_at(uintptr_t address) {
  const std::lock_guard lock(mutex);
  const auto next = shared_variables.upper_bound(address);
  const Range before =
      next == shared_variables.begin() ? Range() : std::prev(next)->second;
  if (before.holds(address)) return {before, true};
  return {
      {before.end, next == shared_variables.end() ? UINTPTR_MAX : next->first},
      false};
}

// Only the queue's thread uses these. Nothing tells when one is freed.
auto& kernels_allocations = *new std::map<uintptr_t, Range>;

bool is_kernels_allocation(Range range) {
  if (kernels_allocations.empty()) return false;
  const auto next = kernels_allocations.upper_bound(range.begin);
  return next != kernels_allocations.begin() &&
         std::prev(next)->second.holds(range.begin, range.end - range.begin);
}

bool is_code(uintptr_t address) {
  return _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(address + 1));
}

}  // namespace

void declare_shared(const volatile void* variable, size_t bytes) {
  const std::lock_guard lock(mutex);
  const uintptr_t begin = uintptr_t(variable);
  shared_variables[begin] = {begin, begin + bytes};
}

void note_kernels_allocation(Range range) {
  kernels_allocations.erase(kernels_allocations.lower_bound(range.begin),
                            kernels_allocations.lower_bound(range.end));
  kernels_allocations[range.begin] = range;
}

Grid::Grid(const Launch& launch, size_t most_shared_bytes)
    : launch_(launch),
      most_shared_bytes_(most_shared_bytes),
      shared_bytes_(launch.config.dynamicSmemBytes),
      library_(library_around(launch.registers)),
      driver_(library_around(&mutex)),
      shared_{{range_of(launch.shared, shared_bytes_), 0}},
      order_(volume(launch.config.blockDim)),
      scheduler_(launch, order_),
      races_(launch.config, order_),
      spins_(volume(launch.config.blockDim)) {
  // The host's static variables lie among the GPU's, so only the way by which
  // a kernel comes to one tells them apart.
  auto* const words = static_cast<uintptr_t*>(launch.closure.data);
  for (size_t i = 0; i < launch.closure.bytes / sizeof *words; ++i) {
    if (library_.holds(words[i]) && !is_code(words[i])) words[i] |= kFromHost;
  }
}

void Grid::run() {
  scheduler_.run([this] {
    launch_.closure.run(launch_.closure.data);
    races_.settle();
    spins_.end_thread(order_.thread());
  });
  races_.finish();
}

inline void Grid::take_step(const void* address, bool is_poll) {
  if (!spins_.step(order_.thread(), address, is_poll)) return;
  races_.settle();
  scheduler_.let_others_run();
}

Scheduler& Grid::before_waiting() {
  take_step(nullptr, true);
  races_.settle();
  return scheduler_;
}

void Grid::access(const void* address, size_t bytes, Access kind,
                  const void* site) {
  const Range range = range_of(address, bytes);
  // A kernel reads its arguments, and the table of the driver's functions.
  if (range_of(launch_.closure.data, launch_.closure.bytes)
          .holds(range.begin) ||
      driver_.holds(range.begin) || bytes == 0) {
    return;
  }
  take_step(address, kind == Access::kVolatileRead);
  check(range, kind, site);
  if (kind == Access::kVolatileRead) order_.receive();
  if (kind == Access::kVolatileWrite) order_.publish();
}

void Grid::begin_atomic(const void* address, size_t bytes, void* old_value,
                        bool is_conditional, const void* site) {
  const Range range = range_of(address, bytes);
  if (range.begin % bytes) fail_for_misalignment(address);
  if (stacks_.holds(range.begin)) {
    fail(kUnsupported,
         "An atomic function gets a local variable, but works only on global "
         "and shared memory.");
  }
  take_step(address, true);
  order_.receive();
  check(range, Access::kAtomic, site);
  if (is_conditional) races_.excuse_reads_before(range);
  std::memcpy(old_value, address, bytes);
}

void Grid::end_atomic(void* address, size_t bytes, const void* new_value) {
  std::memcpy(address, new_value, bytes);
  order_.publish();
}

inline void Grid::check(Range range, Access kind, const void* site) {
  bool is_shared = false;
  if (!library_.holds(range.begin)) {
    // Its next owner would seem to race with the last, so this has no checks.
    if (is_kernels_allocation(range)) return;
    if (library_.holds(range.begin ^ kFromHost)) {
      fail("host memory in a kernel",
           "A kernel's argument points to a static variable of the host. Copy "
           "the data to the GPU, or pass it by value in a struct.");
    }
    memory_.touch(range,
                  kind != Access::kRead && kind != Access::kVolatileRead);
  } else if (Shared* shared = shared_memory_at(range)) {
    is_shared = true;
    if (std::exchange(shared->filled, order_.now()) < order_.block_start()) {
      std::memset(reinterpret_cast<void*>(shared->range.begin), kUnwritten,
                  shared->range.end - shared->range.begin);
    }
  }
  races_.add(range, kind, site, is_shared);
}

Grid::Shared* Grid::shared_memory_at(Range range) {
  for (Shared& shared : shared_) {
    if (shared.range.holds(range.begin, range.end - range.begin))
      return &shared;
  }
  if (range_of(launch_.shared, sizeof *launch_.shared).holds(range.begin)) {
    fail(kOutOfBounds,
         "A kernel uses %zu bytes of dynamic shared memory, but its launch "
         "asks for %zu.",
         range.end - uintptr_t(launch_.shared),
         launch_.config.dynamicSmemBytes);
  }
  if (not_shared_.holds(range.begin)) return nullptr;
  const auto [variable, is_shared] = shared_variable_at(range.begin);
  if (!is_shared) return not_shared_ = variable, nullptr;
  if (range.end > variable.end) {
    fail(kOutOfBounds, "A kernel's access goes past a shared array's end.");
  }
  shared_bytes_ += variable.end - variable.begin;
  const size_t dynamic = launch_.config.dynamicSmemBytes;
  if (shared_bytes_ > most_shared_bytes_ ||
      shared_bytes_ - dynamic > kMostSharedBytes) {
    fail(kBadLaunch,
         "A kernel has at least %zu bytes of static shared memory, and its "
         "launch adds %zu. Static memory may take %zu, and both together %zu. "
         "%s",
         shared_bytes_ - dynamic, dynamic, kMostSharedBytes, most_shared_bytes_,
         kHowToOptIn);
  }
  return &shared_.emplace_back(Shared{variable, 0});
}

}  // namespace simulated_gpu
