// How parallel_for splits a loop, and what becomes of its errors.

#include <unistd.h>

#include <atomic>

#include "portable/context.h"
#include "portable/private/executor.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

using Pool = FakeExecutor::Pool;

// Each item is then a chunk, and worth a thread.
constexpr int64_t kCostly = 1 << 20;

// The executor must have no real threads.
std::string ranges(FakeExecutor& executor, int64_t count, int64_t cost) {
  std::string seen;
  Context(executor).parallel_for(count, cost, [&](int64_t begin, int64_t end) {
    seen += text('[', begin, ',', end, ')');
  });
  executor.finish_tasks();
  return seen;
}

int helpers(int threads, int64_t count, int64_t cost) {
  FakeExecutor executor(threads);
  ranges(executor, count, cost);
  return executor.scheduled;
}

void wait_for(const std::atomic<bool>& flag) {
  for (int tries = 0; !flag; ++tries) {
    check<DeadlineExceeded>(tries < 20'000, "The other thread never came.");
    usleep(1000);
  }
}

TEST(EmptyLoopCallsNothing) {
  FakeExecutor executor(4);
  EXPECT_EQ(ranges(executor, 0, kCostly), "");
  EXPECT_EQ(ranges(executor, -5, kCostly), "");
}

TEST(CheapLoopOrOneThreadGivesOneRange) {
  FakeExecutor many(4), one(1);
  EXPECT_EQ(ranges(many, 1000, 10), "[0,1000)");
  EXPECT_EQ(ranges(one, 1000, kCostly), "[0,1000)");
  EXPECT_EQ(many.scheduled + one.scheduled, 0);
}

TEST(HelpersGrowWithTheWork) {
  EXPECT_EQ(helpers(8, (1 << 18) - 1, 1), 0);
  EXPECT_EQ(helpers(8, 1 << 18, 1), 1);
  EXPECT_EQ(helpers(8, 1 << 18, 0), 1);
  EXPECT_EQ(helpers(8, 1 << 18, 2), 3);
  EXPECT_EQ(helpers(8, 100, kCostly), 7);
  EXPECT_EQ(helpers(8, 3, INT64_MAX), 2);
}

TEST(ChunksCoverTheLoopWhateverThePoolDoes) {
  for (const Pool pool : {Pool::kAtOnce, Pool::kAfterTheOp, Pool::kRefuses}) {
    FakeExecutor executor(4, pool);
    EXPECT_EQ(ranges(executor, 18, 1 << 14), "[0,4)[4,8)[8,12)[12,16)[16,18)");
    EXPECT_EQ(executor.scheduled, 1);
  }
}

TEST(FineSplitDividesEvenACheapLoop) {
  FakeExecutor many(4), one(1);
  EXPECT(!internal::set_fine_split(true));
  EXPECT_EQ(ranges(many, 3, 1), "[0,1)[1,2)[2,3)");
  EXPECT_EQ(many.scheduled, 2);
  EXPECT_EQ(ranges(one, 64, 1).substr(0, 11), "[0,5)[5,10)");
  EXPECT_EQ(one.scheduled, 0);
  EXPECT(internal::set_fine_split(false));
  EXPECT_EQ(ranges(many, 3, 1), "[0,3)");
}

TEST(ThreadsVisitEachItemOnce) {
  FakeExecutor executor(4, Pool::kOnAThread);
  static std::atomic<int> visits[100'003];
  Context(executor).parallel_for(100'003, 1000,
                                 [&](int64_t begin, int64_t end) {
                                   for (int64_t i = begin; i < end; ++i)
                                     ++visits[i];
                                 });
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count.load(), 1);
}

TEST(NestedLoopsNeedNoFreeThread) {
  FakeExecutor executor(2, Pool::kAfterTheOp);
  const Context context(executor);
  int64_t items = 0;
  context.parallel_for(3, kCostly, [&](int64_t, int64_t) {
    context.parallel_for(
        5, kCostly, [&](int64_t begin, int64_t end) { items += end - begin; });
  });
  EXPECT_EQ(items, 15);
}

TEST(ErrorReachesTheCallerAndStopsTheLoop) {
  for (const Pool pool : {Pool::kAtOnce, Pool::kAfterTheOp}) {
    FakeExecutor executor(4, pool);
    int chunks = 0;
    const auto body = [&](int64_t begin, int64_t) {
      ++chunks;
      check<DataLoss>(begin < 2, "Item ", begin, " is bad.");
    };
    EXPECT_ERROR(Context(executor).parallel_for(100, kCostly, body),
                 "DataLoss: Item 2 is bad.");
    executor.finish_tasks();
    EXPECT_EQ(chunks, 3);
  }
}

TEST(ErrorWaitsForTheOtherThread) {
  FakeExecutor executor(2, Pool::kOnAThread);
  const pthread_t caller = pthread_self();
  std::atomic<bool> helper_began = false, caller_failed = false,
                    helper_ended = false;
  const auto body = [&](int64_t, int64_t) {
    if (pthread_equal(pthread_self(), caller)) {
      wait_for(helper_began);
      caller_failed = true;
      throw Aborted("The caller failed.");
    }
    helper_began = true;
    wait_for(caller_failed);
    usleep(50'000);
    helper_ended = true;
  };
  EXPECT_ERROR(Context(executor).parallel_for(2, kCostly, body),
               "Aborted: The caller failed.");
  EXPECT(helper_ended);
  executor.finish_tasks();
}

}  // namespace
}  // namespace portable::tests
