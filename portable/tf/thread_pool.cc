// TensorFlow's intra-op threads. No C function reaches them, and nothing
// promises that these C++ symbols stay, or keep their meaning. So they are
// looked up at run time, and only in the versions on which the tests have used
// them.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

#include "portable/tf/adapter.h"
#include "portable/tf/versions.h"

namespace portable::internal::tf {
namespace {

// The start of an Eigen::ThreadPoolDevice.
struct Device {
  void* pool;
  int threads;
};

// Room for a tsl::thread::ThreadPool, which is three pointers.
struct Wrapper {
  alignas(16) char bytes[256];
};

template <typename Function>
bool find(const char* library, const char* symbol, Function*& result) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return false;
  result = reinterpret_cast<Function*>(dlsym(handle, symbol));
  dlclose(handle);
  return result != nullptr;
}

bool is_tested_version() {
  const char* (*version)() = nullptr;
  // Null stands for the program, and all that it links.
  if (!find("libtensorflow_cc.so.2", "TF_Version", version) &&
      !find(nullptr, "TF_Version", version)) {
    return false;
  }
  int major = 0, minor = 0;
  return std::sscanf(version(), "%d.%d", &major, &minor) == 2 && major == 2 &&
         TFOP_OLDEST_PORTABLE <= minor && minor <= TFOP_NEWEST;
}

bool is_allowed() {
  const char* setting = std::getenv("PORTABLE_THREAD_POOL");
  const std::string_view choice = setting ? setting : "";
  return choice == "1" || (choice != "0" && is_tested_version());
}

struct Pool {
  Pool() {
    const char* library = "libtensorflow_framework.so.2";
    is_usable =
        is_allowed() &&
        find(library,
             "_ZNK10tensorflow15OpKernelContext12eigen_"
             "deviceIN5Eigen16ThreadPoolDeviceEEERKT_v",
             device) &&
        find(library,
             "_ZN3tsl6thread10ThreadPoolC1EPNS0_19ThreadPoolInterfaceE",
             wrap) &&
        find(library, "_ZN3tsl6thread10ThreadPool8ScheduleESt8functionIFvvEE",
             schedule) &&
        find(library, "_ZN3tsl6thread10ThreadPoolD1Ev", unwrap);
  }

  bool is_usable;
  const Device* (*device)(const TF_OpKernelContext*);
  void (*wrap)(Wrapper*, void* pool);
  void (*schedule)(Wrapper*, std::function<void()>);
  void (*unwrap)(Wrapper*);
};

const Pool& pool() {
  static const Pool found;
  return found;
}

}  // namespace

// The device also knows the lower limit that holds inside tf.data.
int pool_threads(TF_OpKernelContext* context) {
  return pool().is_usable ? pool().device(context)->threads : 1;
}

void pool_schedule(TF_OpKernelContext* context, void (*task)(void*),
                   void* argument) {
  Wrapper wrapper;
  pool().wrap(&wrapper, pool().device(context)->pool);
  const std::unique_ptr<Wrapper, void (*)(Wrapper*)> owner(&wrapper,
                                                           pool().unwrap);
  pool().schedule(&wrapper, [task, argument] { task(argument); });
}

}  // namespace portable::internal::tf
