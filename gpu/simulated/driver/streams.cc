#include "gpu/simulated/driver/streams.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/faults.h"

namespace simulated_gpu {
namespace {

// A program that never waits would otherwise fill the memory.
constexpr size_t kLongestQueue = 1024;

using Lock = std::unique_lock<std::mutex>;

struct Queue {
  // `lock` is held.
  void ask_for(uint64_t number) {
    if (number <= wanted) return;
    if (!std::exchange(wanted, number))
      std::thread([this] { serve(); }).detach();
    changed.notify_all();
  }

  void run_to(uint64_t number, Lock& lock) {
    if (running) return;  // A callback would wait for itself.
    ask_for(number);
    changed.wait(lock, [&] { return done >= number; });
  }

  void serve() {
    for (Lock lock(mutex);; ++done, changed.notify_all()) {
      changed.wait(lock, [&] { return done < wanted; });
      auto [work, run] = std::move(items.front());
      items.pop_front();
      lock.unlock();
      running = &work;
      std::exchange(run, nullptr)();
      lock.lock();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::pair<Work, std::function<void()>>> items;
  uint64_t added = 0, wanted = 0, done = 0;
  std::map<cudaStream_t, Clock> streams;
  Clock host;
};

// It is never destroyed, as TensorFlow's threads outlive main.
Queue& queue = *new Queue;

}  // namespace

thread_local const Work* running = nullptr;
thread_local int ordered_uses = 0;

bool Clock::is_after(Step step) const {
  const auto found = latest_.find(step.stream);
  return found != latest_.end() && found->second >= step.number;
}

void Clock::add(Step step) {
  latest_[step.stream] = std::max(latest_[step.stream], step.number);
}

void Clock::add(const Clock& other) {
  for (const auto& [stream, number] : other.latest_) add({stream, number});
}

uint64_t Clock::latest() const {
  uint64_t result = 0;
  for (const auto& each : latest_) result = std::max(result, each.second);
  return result;
}

void refuse_default(cudaStream_t stream, const char* action) {
  if (uintptr_t(stream) > 2 || ordered_uses || controls.is_part_of_the_cpu)
    return;
  fail(kDefaultStream,
       "%s on CUDA's default stream, which does not wait for TensorFlow's. "
       "Pass the op's stream: gpu.stream() in a portable op, and "
       "context->eigen_gpu_device().stream() in a native one.",
       action);
}

// A handle is only a number. A stream that an op destroys is never used again,
// so that its last work cannot seem to come before a new stream's first.
cudaStream_t new_stream() {
  static std::atomic<uintptr_t> count = 0;
  return reinterpret_cast<cudaStream_t>(16 * ++count);
}

Step enqueue(cudaStream_t stream, const char* what, std::function<void()> run) {
  if (controls.is_part_of_the_cpu) {
    run();
    return {};
  }
  const Lock lock(queue.mutex);
  const Step step = {stream, ++queue.added};
  Clock& clock = queue.streams[stream];
  clock.add(queue.host);
  clock.add(step);
  queue.items.push_back({{step, clock, queue.host, what}, std::move(run)});
  if (queue.items.size() > kLongestQueue) queue.ask_for(queue.added);
  return step;
}

void enqueue(std::function<void()> run) {
  static const cudaStream_t upkeep = new_stream();
  enqueue(upkeep, "", std::move(run));
}

void enqueue_callback(cudaStream_t stream, std::function<void()> callback) {
  const Step step = enqueue(stream, "a callback", [callback] {
    Lock lock(queue.mutex);
    queue.host.add(running->clock);
    lock.unlock();
    callback();
  });
  const Lock lock(queue.mutex);
  queue.ask_for(step.number);
}

Clock clock_of(cudaStream_t stream) {
  const Lock lock(queue.mutex);
  return queue.streams[stream];
}

Clock clock_of_all() {
  const Lock lock(queue.mutex);
  Clock all;
  for (const auto& each : queue.streams) all.add(each.second);
  return all;
}

void make_wait(cudaStream_t stream, const Clock& clock) {
  const Lock lock(queue.mutex);
  queue.streams[stream].add(clock);
}

void wait_for(const Clock& clock) {
  Lock lock(queue.mutex);
  queue.run_to(clock.latest(), lock);
  queue.host.add(clock);
}

bool is_finished(const Clock& clock) {
  const Lock lock(queue.mutex);
  queue.ask_for(clock.latest());
  if (queue.done < clock.latest()) return false;
  queue.host.add(clock);
  return true;
}

bool host_has_waited_for(Step step) {
  const Lock lock(queue.mutex);
  return queue.host.is_after(step);
}

void run_queue() {
  Lock lock(queue.mutex);
  queue.run_to(queue.added, lock);
}

}  // namespace simulated_gpu

void CUevent_st::record(cudaStream_t stream) {
  const simulated_gpu::Lock lock(simulated_gpu::queue.mutex);
  clock_ = simulated_gpu::queue.streams[stream];
}

simulated_gpu::Clock CUevent_st::clock() const {
  const simulated_gpu::Lock lock(simulated_gpu::queue.mutex);
  return clock_;
}
