#include "gpu/simulated/driver/copies.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "gpu/simulated/driver/memory.h"

namespace simulated_gpu {
namespace {

// This is an op's copy to the host. Its ordinary memory may be gone by the time
// that the copy runs, so the bytes stay here until the thread that asked has
// waited.
struct Awaited {
  Step step;
  char* to;
  size_t bytes;
  std::shared_ptr<std::string> held;  // It is null for pinned memory.
  std::thread::id thread;
  Trace trace = {};
};

std::mutex mutex;
std::list<Awaited>& awaited = *new std::list<Awaited>;
std::atomic<bool> is_any_awaited = false;

[[noreturn]] void fail_for_missing_wait(const Awaited& copy,
                                        const char* problem) {
  blame(copy.trace);
  fail(kMissingWait,
       "The host %s. Call cudaStreamSynchronize between cudaMemcpyAsync and "
       "the use of its result.",
       problem);
}

void copy_now(void* to, const void* from, size_t bytes) {
  DeviceAccess access;
  if (is_on_device(from)) access.touch(range_of(from, bytes), false);
  if (is_on_device(to)) access.touch(range_of(to, bytes), true);
  std::memmove(to, from, bytes);
}

void hand_over() {
  if (!is_any_awaited) return;
  const std::lock_guard lock(mutex);
  awaited.remove_if([](const Awaited& copy) {
    if (!host_has_waited_for(copy.step)) return false;
    if (!copy.held) return true;
    if (copy.thread != std::this_thread::get_id()) return false;
    if (copy.trace.passes_through_an_op() && !Trace().passes_through_an_op()) {
      fail_for_missing_wait(copy, "leaves an op before its copy is done");
    }
    const auto is_unwritten = [](char byte) {
      return byte == char(kUnwritten);
    };
    if (!std::all_of(copy.to, copy.to + copy.bytes, is_unwritten)) {
      fail_for_missing_wait(copy, "reuses memory that a copy has yet to fill");
    }
    std::memcpy(copy.to, copy.held->data(), copy.bytes);
    return true;
  });
  is_any_awaited = !awaited.empty();
}

}  // namespace

void copy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  if (is_on_device(from) || is_pinned(from)) {
    enqueue(stream, "a copy", [=] { copy_now(to, from, bytes); });
    return;
  }
  // CUDA reads ordinary memory before it returns.
  enqueue(stream, "a copy",
          [to, staged = std::string(static_cast<const char*>(from), bytes)] {
            copy_now(to, staged.data(), staged.size());
          });
}

void watched_copy(void* to, const void* from, size_t bytes,
                  cudaStream_t stream) {
  if (bytes == 0 || is_on_device(to) || !is_on_device(from)) {
    return copy(to, from, bytes, stream);
  }
  std::shared_ptr<std::string> held;
  if (!is_pinned(to)) {
    held = std::make_shared<std::string>(bytes, '\0');
    std::memset(to, kUnwritten, bytes);
  }
  const Step step = enqueue(stream, "a copy", [=] {
    copy_now(held ? held->data() : to, from, bytes);
  });
  const std::lock_guard lock(mutex);
  awaited.push_back(
      {step, static_cast<char*>(to), bytes, held, std::this_thread::get_id()});
  is_any_awaited = true;
}

void fill(void* to, const void* pattern, size_t pattern_bytes, size_t count,
          size_t pitch, cudaStream_t stream) {
  if (count == 0 || pattern_bytes == 0) return;
  const std::string bytes(static_cast<const char*>(pattern), pattern_bytes);
  enqueue(stream, "a fill", [=] {
    DeviceAccess access;
    access.touch(range_of(to, (count - 1) * pitch + bytes.size()), true);
    for (size_t i = 0; i < count; ++i) {
      bytes.copy(static_cast<char*>(to) + i * pitch, bytes.size());
    }
  });
}

void synchronise(const Clock& clock) {
  wait_for(clock);
  hand_over();
}

cudaError_t query(const Clock& clock) {
  if (!is_finished(clock)) return cudaErrorNotReady;
  hand_over();
  return cudaSuccess;
}

void check_host_access(Range range) {
  if (is_on_device(reinterpret_cast<void*>(range.begin)))
    fail_for_host_access();
  if (!is_any_awaited) return;
  const std::lock_guard lock(mutex);
  for (const Awaited& copy : awaited) {
    if (range.overlaps(range_of(copy.to, copy.bytes)) &&
        (copy.held || !host_has_waited_for(copy.step))) {
      fail_for_missing_wait(copy, "uses memory that a copy has yet to fill");
    }
  }
}

void settle() {
  run_queue();
  const std::lock_guard lock(mutex);
  for (const Awaited& copy : awaited) {
    if (copy.held)
      fail_for_missing_wait(copy, "never waited for a copy from the GPU");
  }
}

}  // namespace simulated_gpu
