// The library's own pool, under the loops that an op runs on it.

#include "portable/private/own_pool.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>
#include <vector>

#include "portable/context.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

// Each item is then a chunk, and worth a thread.
constexpr int64_t kCostly = 1 << 20;
constexpr int kThreads = 4;

class PooledExecutor final : public FakeExecutor {
 public:
  PooledExecutor() : FakeExecutor(kThreads) {}
  void schedule(void (*task)(void*), void* argument) override {
    internal::schedule_on_own_pool(kThreads - 1, task, argument);
  }
};

// No item ends before all have begun, so each needs a thread of its own.
bool all_threads_meet() {
  PooledExecutor executor;
  std::atomic<int> begun = 0, met = 0;
  Context(executor).parallel_for(kThreads, kCostly, [&](int64_t, int64_t) {
    ++begun;
    for (int tries = 0; begun < kThreads && tries < 20'000; ++tries) {
      usleep(1000);
    }
    met += begun == kThreads;
  });
  return met == kThreads;
}

bool nested_loops_visit_each_item_once() {
  PooledExecutor executor;
  Context context(executor);
  std::vector<int> visits(20 * 30);
  context.parallel_for(20, kCostly, [&](int64_t row, int64_t) {
    context.parallel_for(30, kCostly, [&](int64_t column, int64_t) {
      ++visits[row * 30 + column];
    });
  });
  return visits == std::vector<int>(20 * 30, 1);
}

// Keeps the pool busy for as long as it exists.
class Traffic {
 public:
  ~Traffic() {
    ended_ = true;
    caller_.join();
  }

 private:
  std::atomic<bool> ended_ = false;
  std::thread caller_{[this] {
    while (!ended_) nested_loops_visit_each_item_once();
  }};
};

int status_of_child(void (*body)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(LoopGetsAllItsThreads) { EXPECT(all_threads_meet()); }

TEST(ConcurrentCallsOfNestedLoops) {
  std::atomic<int> right = 0;
  std::vector<std::thread> callers;
  for (int i = 0; i < 8; ++i) {
    callers.emplace_back([&] {
      for (int j = 0; j < 50; ++j) right += nested_loops_visit_each_item_once();
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(right.load(), 8 * 50);
}

TEST(ErrorOfAHelperReachesTheCaller) {
  PooledExecutor executor;
  const std::thread::id caller = std::this_thread::get_id();
  const auto body = [&](int64_t, int64_t) {
    check<Internal>(std::this_thread::get_id() == caller, "It broke.");
    usleep(1000);
  };
  // A pool that earlier loops have filled gives one loop no helper.
  const auto many_loops = [&] {
    for (int i = 0; i < 1000; ++i) {
      Context(executor).parallel_for(20, kCostly, body);
    }
  };
  EXPECT_ERROR(many_loops(), "Internal: It broke.");
}

// ThreadSanitizer cannot start a thread in the child of a threaded process.
#ifndef __SANITIZE_THREAD__
TEST(ForkedChildGetsThreadsOfItsOwn) {
  const Traffic traffic;
  for (int i = 0; i < 20; ++i) {
    EXPECT_EQ(status_of_child([] { _exit(!all_threads_meet()); }), 0);
  }
}

TEST(ProcessEndsWhileThePoolWorks) {
  const auto body = [] {
    new Traffic();
    usleep(20'000);
    std::exit(0);
  };
  EXPECT_EQ(status_of_child(body), 0);
}
#endif

}  // namespace
}  // namespace portable::tests
