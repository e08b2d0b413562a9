// Calls NVIDIA's driver, which is opened at the first call. So a library needs
// no CUDA to load. Portable ops and Triton's launcher both use this, and it
// throws nothing, as a native op may have another C++ library than ours.

#ifndef PORTABLE_CUDA_DRIVER_H_
#define PORTABLE_CUDA_DRIVER_H_

#ifdef __linux__
#include <dlfcn.h>
#endif

#include <string>

// These are hidden, so that each op library in a process keeps its own.
#pragma GCC visibility push(hidden)
namespace portable::internal::cuda {

// Returns null if there is no such function, and then says why in `reason`.
inline void* find_in_driver(const char* name, std::string& reason) {
#ifdef __linux__
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) {
    reason = std::string("NVIDIA's driver cannot be opened: ") + dlerror() +
             ". Install it, or run on the CPU.";
    return nullptr;
  }
  if (void* function = dlsym(driver, name)) return function;
#endif
  reason = std::string("NVIDIA's driver has no ") + name +
           ". Install one for CUDA 12 or later, on Linux.";
  return nullptr;
}

// `Signature` is the function's type. Keep one in a static variable, as finding
// the function is slow.
template <typename Signature>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) : name_(name) {
    std::string unused;
    function_ = reinterpret_cast<Signature*>(find_in_driver(name, unused));
  }

  // Returns the driver's error, which is 0 for success.
  template <typename... Arguments>
  int operator()(Arguments... arguments) const {
    constexpr int kMissing = -1;
    return function_ ? function_(arguments...) : kMissing;
  }

  // Turns an error that a call has returned into a message.
  std::string explain(int error) const {
    if (!function_) {
      std::string reason = "NVIDIA's driver was missing at the first call.";
      find_in_driver(name_, reason);
      return reason;
    }
    using Describe = DriverFunction<int(int, const char**)>;
    const char *name = "an unknown error", *reason = "no reason given";
    // For an error that it does not know, the driver writes null.
    const char* found = nullptr;
    if (Describe("cuGetErrorName")(error, &found) == 0) name = found;
    if (Describe("cuGetErrorString")(error, &found) == 0) reason = found;
    return std::string(name_) + " failed with " + name + " (" +
           std::to_string(error) + "): " + reason + ".";
  }

 private:
  const char* name_;
  Signature* function_;
};

}  // namespace portable::internal::cuda
#pragma GCC visibility pop

#endif  // PORTABLE_CUDA_DRIVER_H_
