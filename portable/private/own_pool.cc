// The threads start when first needed, and sleep between tasks. Each inherits
// the floating-point mode of the thread that starts it. This uses pthreads, as
// std::condition_variable would tie the library to a recent libstdc++.

#include "portable/private/own_pool.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "portable/errors.h"

namespace portable::internal {
namespace {

struct Task {
  void (*function)(void*);
  void* argument;
};

constexpr int kCapacity = 1024;
// These take about 0.1 ms. The next loop often comes before a thread could
// wake.
constexpr int kYieldsBeforeSleep = 400;

// This is plain data, so that no destructor runs at exit while threads use it.
struct Pool {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t has_task = PTHREAD_COND_INITIALIZER;
  Task tasks[kCapacity] = {};
  std::atomic<int> waiting = 0;
  int threads = 0;
} pool;

void* work(void*) {
  for (;;) {
    for (int i = 0; i < kYieldsBeforeSleep && !pool.waiting; ++i) sched_yield();
    pthread_mutex_lock(&pool.mutex);
    while (!pool.waiting) pthread_cond_wait(&pool.has_task, &pool.mutex);
    // The loop of the newest task is the likeliest to have work left.
    const Task task = pool.tasks[--pool.waiting];
    pthread_mutex_unlock(&pool.mutex);
    task.function(task.argument);
  }
}

// A forked child has none of the threads, and one of them may hold the mutex.
// The handler is registered at load, as a fork could also come in the middle of
// a later registration.
[[maybe_unused]] const int kResetAtFork =
    pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool(); });

}  // namespace

AskedPool asked_pool() {
  static const AskedPool asked = [] {
    const char* setting = std::getenv("PORTABLE_THREAD_POOL");
    const std::string_view value = setting ? setting : "";
    if (value == "0") return AskedPool::kNone;
    if (value == "own") return AskedPool::kOwn;
    return value == "1" ? AskedPool::kFrameworks : AskedPool::kAny;
  }();
  return asked;
}

void schedule_on_own_pool(int helpers, void (*task)(void*), void* argument) {
  pthread_mutex_lock(&pool.mutex);
  pthread_t thread;
  if (pool.threads < helpers &&
      !pthread_create(&thread, nullptr, work, nullptr)) {
    pthread_detach(thread);
    ++pool.threads;
  }
  const bool has_room = pool.threads > 0 && pool.waiting < kCapacity;
  if (has_room) pool.tasks[pool.waiting++] = {task, argument};
  pthread_mutex_unlock(&pool.mutex);
  check<Unavailable>(has_room, "No thread is free.");
  pthread_cond_signal(&pool.has_task);
}

}  // namespace portable::internal
