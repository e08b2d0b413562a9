// Chooses the threads of an op. No C function reaches TensorFlow's intra-op
// pool or its size, and nothing promises that these C++ symbols stay, or keep
// their meaning. So they are looked up at run time. The pool is used only in
// the versions on which the tests have used it. Any other gives just a number,
// and the library's own pool does the work.

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "portable/private/executor.h"
#include "portable/private/own_pool.h"
#include "portable/tf/adapter.h"
#include "portable/tf/lookup.h"
#include "portable/tf/versions.h"

namespace portable::internal::tf {
namespace {

constexpr int kMostThreads = 4096;

bool is_tested_version() {
  const int minor = running_version().minor;
  return TFOP_OLDEST_PORTABLE <= minor && minor <= TFOP_NEWEST;
}

// This mirrors the start of an Eigen::ThreadPoolDevice.
struct Device {
  void* pool;
  int threads;
};

// Finds how many threads TensorFlow lets an op use. Only pointers and ints
// cross.
class Limit {
 public:
  Limit() {
    find(kFramework,
         "_ZNK10tensorflow15OpKernelContext12eigen_"
         "deviceIN5Eigen16ThreadPoolDeviceEEERKT_v",
         device);
    find(kFramework, "_ZN10tensorflow26GetPerThreadMaxParallelismEv",
         of_this_thread_);
  }

  // The device also knows the lower limit that holds inside tf.data.
  int threads(const TF_OpKernelContext* context) const {
    const Device* found = device ? device(context) : nullptr;
    if (found && 1 <= found->threads && found->threads <= kMostThreads) {
      return found->threads;
    }
    const int lower = of_this_thread_ ? of_this_thread_() : kMostThreads;
    return std::clamp(lower, 1, by_default_);
  }

  const Device* (*device)(const TF_OpKernelContext*) = nullptr;

 private:
  // TensorFlow sizes its pool in this way when a program does not.
  static int default_threads() {
    const int asked = std::atoi(variable("TF_NUM_INTRAOP_THREADS").data());
    return asked > 0 ? std::min(asked, kMostThreads) : usable_cores();
  }

  int (*of_this_thread_)() = nullptr;
  const int by_default_ = default_threads();
};

class TensorFlowPool {
 public:
  // A task crosses as a std::function. Schedule's name is spelt as libstdc++
  // spells it, so a TensorFlow on another C++ library does not have it.
  bool find_symbols() {
    return find(kFramework,
                "_ZN3tsl6thread10ThreadPoolC1EPNS0_19ThreadPoolInterfaceE",
                wrap_) &&
           find(kFramework,
                "_ZN3tsl6thread10ThreadPool8ScheduleESt8functionIFvvEE",
                schedule_) &&
           find(kFramework, "_ZN3tsl6thread10ThreadPoolD1Ev", unwrap_);
  }

  void schedule(const Device& device, void (*task)(void*),
                void* argument) const {
    Wrapper wrapper;
    wrap_(&wrapper, device.pool);
    const std::unique_ptr<Wrapper, void (*)(Wrapper*)> owner(&wrapper, unwrap_);
    schedule_(&wrapper, [task, argument] { task(argument); });
  }

 private:
  // This has room for a tsl::thread::ThreadPool, which is three pointers.
  struct Wrapper {
    alignas(16) char bytes[256];
  };

  void (*wrap_)(Wrapper*, void* pool);
  void (*schedule_)(Wrapper*, std::function<void()>);
  void (*unwrap_)(Wrapper*);
};

#ifdef __GLIBCXX__
constexpr bool kIsOnLibstdcxx = true;
#else
constexpr bool kIsOnLibstdcxx = false;
#endif

enum class Kind { kNone, kOwn, kTensorFlow };

struct Choice {
  Kind kind;
  const char* reason;
};

Choice choose(const Limit& limit, TensorFlowPool& pool) {
  const AskedPool asked = asked_pool();
  if (asked == AskedPool::kNone)
    return {Kind::kNone, "PORTABLE_THREAD_POOL is 0"};
  if (asked == AskedPool::kOwn)
    return {Kind::kOwn, "PORTABLE_THREAD_POOL is own"};
  if (!kIsOnLibstdcxx) return {Kind::kOwn, "it is not built with libstdc++"};
  if (asked != AskedPool::kFrameworks && !is_tested_version()) {
    return {Kind::kOwn, "it does not know this version of TensorFlow"};
  }
  if (!limit.device || !pool.find_symbols()) {
    return {Kind::kOwn,
            "this TensorFlow lacks the symbols that reach its pool"};
  }
  return {Kind::kTensorFlow, asked == AskedPool::kFrameworks
                                 ? "PORTABLE_THREAD_POOL is 1"
                                 : "it is tested with this version"};
}

struct Threads {
  Limit limit;
  TensorFlowPool pool;
  Choice choice = choose(limit, pool);
};

const Threads& threads() {
  static const Threads found = {};
  return found;
}

}  // namespace

int pool_threads(TF_OpKernelContext* context) {
  const auto& [limit, pool, choice] = threads();
  return choice.kind == Kind::kNone ? 1 : limit.threads(context);
}

void pool_schedule(TF_OpKernelContext* context, void (*task)(void*),
                   void* argument) {
  const auto& [limit, pool, choice] = threads();
  if (choice.kind == Kind::kTensorFlow) {
    pool.schedule(*limit.device(context), task, argument);
  } else {
    schedule_on_own_pool(limit.threads(context) - 1, task, argument);
  }
}

// `tfop doctor` calls this. It returns "none", "own" or "tensorflow".
PORTABLE_EXPORT const char* portable_thread_pool(const char** reason) {
  const Choice& choice = threads().choice;
  *reason = choice.reason;
  if (choice.kind == Kind::kNone) return "none";
  return choice.kind == Kind::kOwn ? "own" : "tensorflow";
}

// `tfop doctor` calls this. It returns "" unless a variable stops the ops.
PORTABLE_EXPORT const char* portable_fault_in_variables() {
  return fault_in_variables().c_str();
}

// check_op calls this. It returns the earlier setting.
PORTABLE_EXPORT int portable_set_fine_split(int on) {
  return set_fine_split(on);
}

}  // namespace portable::internal::tf
