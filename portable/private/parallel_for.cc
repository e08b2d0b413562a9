// Threads claim chunks until none is left. The caller is one of them, and never
// waits for another to wake, so a busy pool costs nothing and nested loops
// cannot deadlock.

#include <sched.h>
#include <time.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "portable/private/executor.h"

namespace portable::internal {
namespace {

// Handing out less than this costs more than another thread saves.
constexpr double kMinCostPerThread = 1 << 17;
constexpr int64_t kCostPerChunk = 1 << 16;
constexpr int64_t kFineChunks = 16;

bool is_fine_split_asked_for() {
  const char* value = std::getenv("PORTABLE_SPLIT");
  return value && std::strcmp(value, "fine") == 0;
}

std::atomic<bool> splits_finely = is_fine_split_asked_for();

// A helper that starts after the loop has ended touches only this, so the last
// thread to leave deletes it.
class Loop {
 public:
  Loop(int64_t count, int64_t chunk, RangeFunction run, const void* body)
      : count_(count), chunk_(chunk), run_(run), body_(body) {}

  void get_help(Executor& executor, int threads) noexcept {
    const auto share = [](void* loop) { static_cast<Loop*>(loop)->work(); };
    if (executor.run_together(threads, share, this)) return;
    for (int i = 1; i < threads; ++i) {
      ++users_;
      try {
        executor.schedule(help, this);
      } catch (...) {
        --users_;  // The other threads do its share.
      }
    }
  }

  void finish() {
    work();
    wait_for_last_chunks();
    const std::exception_ptr error = std::move(error_);
    leave();
    if (error) std::rethrow_exception(error);
  }

 private:
  static void help(void* loop) noexcept {
    static_cast<Loop*>(loop)->work();
    static_cast<Loop*>(loop)->leave();
  }

  void work() noexcept {
    for (uint64_t begin; (begin = claimed_.fetch_add(chunk_)) < count_;) {
      const uint64_t end = std::min(begin + chunk_, count_);
      uint64_t skipped = 0;
      try {
        run_(body_, begin, end);
      } catch (...) {
        if (!failed_.exchange(true)) error_ = std::current_exception();
        skipped = count_ - std::min(claimed_.exchange(count_), count_);
      }
      done_ += end - begin + skipped;
    }
  }

  void wait_for_last_chunks() const {
    for (int yields = 0; done_ < count_ && yields < 2000; ++yields)
      sched_yield();
    const timespec pause = {0, 50'000};
    while (done_ < count_) nanosleep(&pause, nullptr);
  }

  void leave() {
    if (--users_ == 0) delete this;
  }

  const uint64_t count_, chunk_;
  const RangeFunction run_;
  const void* const body_;
  std::atomic<uint64_t> claimed_ = 0, done_ = 0;
  std::atomic<int> users_ = 1;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

void run_in_chunks(Executor& executor, int threads, int64_t count,
                   int64_t chunk, RangeFunction run, const void* body) {
  Loop* loop = new Loop(count, chunk, run, body);
  loop->get_help(executor, threads);
  loop->finish();
}

}  // namespace

bool set_fine_split(bool on) { return splits_finely.exchange(on); }

void parallel_for(Executor& executor, int64_t count, int64_t cost,
                  RangeFunction run, const void* body) {
  if (count <= 0) return;
  if (splits_finely.load(std::memory_order_relaxed)) {
    // The length is odd, so that ranges start and end in the middle of a
    // vector.
    const int64_t chunk = (count / kFineChunks) | 1;
    return run_in_chunks(executor, std::min<int64_t>(count, executor.threads()),
                         count, chunk, run, body);
  }
  cost = std::max<int64_t>(cost, 1);
  const double useful =
      std::min<double>(count, double(count) * cost / kMinCostPerThread);
  const int threads =
      useful < 2 ? 1 : std::min<double>(useful, executor.threads());
  if (threads < 2) return run(body, 0, count);
  run_in_chunks(executor, threads, count,
                std::max<int64_t>(kCostPerChunk / cost, 1), run, body);
}

}  // namespace portable::internal
