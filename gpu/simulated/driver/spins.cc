#include "gpu/simulated/driver/spins.h"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "gpu/simulated/driver/faults.h"

namespace simulated_gpu {
namespace {

constexpr char kEndless[] = "endless loop";
constexpr char kSecondsVariable[] = "TFOP_SIMULATED_GPU_SECONDS";
constexpr int kUsualSeconds = 120, kMostSilentSeconds = 3;
// A turn is idle if it uses so few addresses. Each thread of a full block gets
// a few of those.
constexpr int kFewAddresses = 16, kMostIdleTurns = 4096;

Spins* volatile watched = nullptr;

// The clock is the thread's own, so it stands still under a debugger.
void tick_each_second(void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMAX - 3;
  event._sigev_un._tid = syscall(SYS_gettid);
  sigaction(event.sigev_signo, &action, nullptr);
  const itimerspec second = {{1, 0}, {1, 0}};
  timer_t timer;
  if (!timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer)) {
    timer_settime(timer, 0, &second, nullptr);
  }
}

}  // namespace

Spins::Spins(int block_threads) : turns_(block_threads) {
  static std::once_flag once;
  std::call_once(once, tick_each_second, count_second);
  watched = this;
}

Spins::~Spins() { watched = nullptr; }

// The compiler turns a wait on a plain variable into a loop with no access, so
// only a signal can end it.
void Spins::count_second(int) {
  Spins* const self = watched;
  if (!self) return;
  self->seconds_ = self->seconds_ + 1;
  self->silent_seconds_ = self->has_stepped_ ? 0 : self->silent_seconds_ + 1;
  self->has_stepped_ = false;
  if (self->silent_seconds_ < kMostSilentSeconds) return;
  fail(kEndless,
       "A thread of a kernel has used no memory for %d seconds. If it waits "
       "for a variable to change, read that as volatile or atomically.",
       kMostSilentSeconds);
}

void Spins::end_turn(Turn& turn) {
  const bool is_idle = __builtin_popcountll(turn.addresses) <= kFewAddresses;
  idle_turns_ = is_idle ? idle_turns_ + 1 : 0;
  turn = {};
  if (idle_turns_ > kMostIdleTurns) {
    fail(kEndless,
         "The threads of a block wait for something that none of them does. "
         "Here one block runs at a time, and CUDA too does not promise that a "
         "later one starts before this one ends.");
  }
  static const char* const asked = std::getenv(kSecondsVariable);
  const int most =
      asked && std::atoi(asked) > 0 ? std::atoi(asked) : kUsualSeconds;
  if (seconds_ > most) {
    fail(kEndless,
         "No thread of a kernel has ended for %d seconds. If it is only slow, "
         "set %s to more.",
         most, kSecondsVariable);
  }
}

}  // namespace simulated_gpu
