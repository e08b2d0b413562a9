#include "gpu/simulated/driver/memory.h"

#include <signal.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "gpu/simulated/driver/device.h"

namespace simulated_gpu {

struct Allocation {
  struct Use {
    Step step;
    const char* what;
    Range range;
    bool is_write;
  };

  Range range;
  std::vector<Use> uses = {};  // Only the queue's thread sees them.
};

namespace {

constexpr size_t kPage = 4096;
// This leaves room for gaps, in which even an index that is far too large
// lands.
constexpr size_t kAddressBytes = 4 * kDeviceBytes, kSmallestGap = 16 * kPage;
// A larger allocation is a framework's pool, most of which is never used.
constexpr size_t kMostFilledBytes = 256 << 20;

struct sigaction earlier_handler;

void on_segmentation_fault(int, siginfo_t* fault, void*) {
  if (is_on_device(fault->si_addr)) fail_for_host_access();
  // Python's faulthandler raises it again. The access is then repeated.
  static std::atomic<bool> was_raised = false;
  if (fault->si_code <= 0 && !was_raised.exchange(true)) return;
  sigaction(SIGSEGV, &earlier_handler, nullptr);
  if (fault->si_code <= 0) raise(SIGSEGV);
}

void* reserve(void* at, size_t bytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return mmap(at, bytes, PROT_NONE, flags | (at ? MAP_FIXED : 0), -1, 0);
}

size_t whole_pages(size_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }
size_t size_of(Range range) { return range.end - range.begin; }
size_t gap_after(size_t bytes) {
  return std::max(kSmallestGap, whole_pages(bytes));
}

struct Memory {
  void protect(int protection) {
    const std::lock_guard lock(mutex);
    if (allocations.empty()) return;
    mprotect(reinterpret_cast<void*>(addresses.begin),
             allocations.rbegin()->second.range.end - addresses.begin,
             protection);
  }

  const Range addresses =
      range_of(reserve(nullptr, kAddressBytes), kAddressBytes);
  std::mutex mutex;
  std::map<uintptr_t, Allocation> allocations;
  std::map<uintptr_t, Range> pinned;
  size_t used = 0, to_release = 0;
};

Memory& memory = *new Memory;

void watch_host() {
  struct sigaction action = {};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_handler);
}

const char* verb(bool is_write) { return is_write ? "writes" : "reads"; }

}  // namespace

void* allocate(size_t bytes) {
  if (controls.is_part_of_the_cpu) {
    // The size is exact, so that a sanitizer sees an access past the end.
    void* data;
    return posix_memalign(&data, 256, bytes) ? nullptr : data;
  }
  static std::once_flag once;
  std::call_once(once, watch_host);
  std::unique_lock lock(memory.mutex);
  if (bytes > kDeviceBytes - memory.used) return nullptr;
  uintptr_t at = memory.addresses.begin + kSmallestGap;
  const size_t room = whole_pages(bytes) + gap_after(bytes);
  for (const auto& [begin, other] : memory.allocations) {
    if (at + room <= begin) break;
    const size_t size = size_of(other.range);
    at = begin + whole_pages(size) + gap_after(size);
  }
  if (!memory.addresses.holds(at, room)) return nullptr;
  void* data = reinterpret_cast<void*>(at);
  memory.allocations[at] = {range_of(data, bytes)};
  memory.used += bytes;
  lock.unlock();
  if (bytes > kMostFilledBytes) return data;
  enqueue([=] {
    mprotect(data, bytes, PROT_READ | PROT_WRITE);
    std::memset(data, kUnwritten, bytes);
    mprotect(data, bytes, PROT_NONE);
  });
  return data;
}

// The memory goes after the work that is queued, which may still use it.
void release(void* data) {
  if (controls.is_part_of_the_cpu) return std::free(data);
  if (!data) return;
  std::unique_lock lock(memory.mutex);
  const auto found = memory.allocations.find(uintptr_t(data));
  if (found == memory.allocations.end()) {
    fail(kOutOfBounds, "%p is freed, but no allocation starts there.", data);
  }
  const size_t bytes = size_of(found->second.range);
  const bool is_due = (memory.to_release += bytes) > kMostFilledBytes;
  lock.unlock();
  enqueue([=] {
    const std::lock_guard lock(memory.mutex);
    if (bytes) reserve(data, bytes);
    memory.allocations.erase(uintptr_t(data));
    memory.used -= bytes, memory.to_release -= bytes;
  });
  if (is_due) run_queue();
}

bool is_on_device(const void* address) {
  return memory.addresses.holds(uintptr_t(address));
}

void* allocate_pinned(size_t bytes) {
  void* data = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  const std::lock_guard lock(memory.mutex);
  memory.pinned[uintptr_t(data)] = range_of(data, bytes + 1);
  return data;
}

void release_pinned(void* data) {
  enqueue([=] {
    const std::lock_guard lock(memory.mutex);
    if (const auto found = memory.pinned.extract(uintptr_t(data))) {
      munmap(data, size_of(found.mapped()));
    }
  });
}

bool is_pinned(const void* address) {
  const std::lock_guard lock(memory.mutex);
  const auto next = memory.pinned.upper_bound(uintptr_t(address));
  return next != memory.pinned.begin() &&
         std::prev(next)->second.holds(uintptr_t(address));
}

void fail_for_host_access() {
  fail(kHostAccess,
       "Code on the CPU reads or writes a tensor that lies on the GPU. Use it "
       "in a kernel, copy it to the host, or declare the input to be in host "
       "memory.");
}

void fail_for_misalignment(const void* address) {
  fail("misaligned access",
       "A kernel uses the address %p for a type that needs a rounder one. A "
       "tensor may start anywhere, so test a pointer before a vector load.",
       address);
}

DeviceAccess::DeviceAccess() { memory.protect(PROT_READ | PROT_WRITE); }

DeviceAccess::~DeviceAccess() {
  memory.protect(PROT_NONE);
  for (const Touched& touched : touched_) {
    std::vector<Allocation::Use>& uses = touched.allocation->uses;
    for (const bool is_write : {false, true}) {
      const Range part = touched.parts[is_write];
      if (part.begin >= part.end) continue;
      // Whatever is after this use is after those that it replaces.
      const auto is_replaced = [&](const Allocation::Use& use) {
        return running->known_to_host.is_after(use.step) ||
               (is_write >= use.is_write && running->clock.is_after(use.step) &&
                part.holds(use.range.begin, size_of(use.range)));
      };
      uses.erase(std::remove_if(uses.begin(), uses.end(), is_replaced),
                 uses.end());
      uses.push_back({running->step, running->what, part, is_write});
    }
  }
}

DeviceAccess::Touched& DeviceAccess::first_touch(Range range, bool is_write) {
  const size_t bytes = size_of(range);
  if (!memory.addresses.holds(range.begin)) {
    fail(kOutOfBounds,
         "The GPU %s %zu bytes at %#zx in %s, and that is not device memory. "
         "Look for a pointer to the host's memory, or a wild index.",
         verb(is_write), bytes, range.begin, running->what);
  }
  const std::lock_guard lock(memory.mutex);
  Allocation* nearest = nullptr;
  uintptr_t least = UINTPTR_MAX;
  const auto next = memory.allocations.upper_bound(range.begin);
  if (next != memory.allocations.end()) {
    nearest = &next->second, least = next->first - range.begin;
  }
  if (next != memory.allocations.begin()) {
    Allocation& before = std::prev(next)->second;
    if (range.begin < before.range.end + std::min(least, kAddressBytes)) {
      nearest = &before;
    }
  }
  if (!nearest || !nearest->range.holds(range.begin, bytes)) {
    const Range whole = nearest ? nearest->range : range;
    fail(kOutOfBounds,
         "The GPU %s %zu bytes in %s, at the offset %td of an allocation of "
         "%zu bytes. Compare each index with the size, as a grid often has "
         "more threads than there are elements.",
         verb(is_write), bytes, running->what, range.begin - whole.begin,
         nearest ? size_of(whole) : 0);
  }
  const bool has_rivals = std::any_of(
      nearest->uses.begin(), nearest->uses.end(),
      [](const auto& use) { return !running->clock.is_after(use.step); });
  constexpr Range kNothing = {UINTPTR_MAX, 0};
  return touched_.emplace_back(
      Touched{nearest, nearest->range, {kNothing, kNothing}, has_rivals});
}

void DeviceAccess::touch(Range range, bool is_write) {
  if (controls.is_part_of_the_cpu) return;
  const auto known =
      std::find_if(touched_.begin(), touched_.end(), [&](const Touched& each) {
        return each.whole.holds(range.begin, size_of(range));
      });
  Touched& touched =
      known == touched_.end() ? first_touch(range, is_write) : *known;
  Range& part = touched.parts[is_write];
  part = {std::min(part.begin, range.begin), std::max(part.end, range.end)};
  if (!touched.has_rivals) return;
  for (const Allocation::Use& use : touched.allocation->uses) {
    if ((is_write || use.is_write) && use.range.overlaps(range) &&
        !running->clock.is_after(use.step)) {
      fail(kMissingWait,
           "The GPU %s memory in %s, while %s on another stream may still %s "
           "it. Use the op's own stream, or make one stream wait for an event "
           "of the other.",
           verb(is_write), running->what, use.what,
           use.is_write ? "write" : "read");
    }
  }
}

}  // namespace simulated_gpu
